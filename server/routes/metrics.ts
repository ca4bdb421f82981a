import type { HttpBindings } from '@hono/node-server';
import type { MiddlewareHandler } from 'hono';
import { collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { AgentStatus } from '../../schema/agents/agent.ts';
import { MergeStatus } from '../../schema/teams/merge.ts';
import { TeamStatus } from '../../schema/teams/team.ts';
import type { Store } from '../../store/store.ts';
import {
  countAgentsByStatus,
  countMergesByStatus,
  countTeamsByStatus,
  type StatusCounts,
  sumSpendingByModel,
} from '../../store/teams/counts.ts';
import { registeredWorkerIds } from '../../store/workers.ts';
import { authorize } from '../access/principal.ts';
import { documentRoute } from '../http/openapi.ts';
import { routeOf } from '../http/request-log.ts';
import type { App } from '../services.ts';

export interface Metrics {
  registry: Registry;
  timeRequests: MiddlewareHandler;
}

type Sample = [labels: Record<string, string>, value: number];

export function createMetrics({ db, log }: Store): Metrics {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });

  const gauge = (name: string, help: string, labelNames: string[], read: () => Promise<Sample[]>): Gauge =>
    new Gauge({
      name,
      help,
      labelNames,
      registers: [registry],
      async collect() {
        const samples = await read().catch((err: unknown) => {
          // The other metrics are most wanted when the database is away.
          log.warn({ err }, `${name} is left out of the metrics`);
          return [];
        });
        this.reset();
        for (const [labels, value] of samples) this.set(labels, value);
      },
    });
  const byStatus = (name: string, help: string, statuses: string[], read: () => Promise<StatusCounts>): Gauge =>
    gauge(name, help, ['status'], async () => {
      const counts = new Map((await read()).map(({ status, count }) => [status, count]));
      return statuses.map((status) => [{ status }, counts.get(status) ?? 0]);
    });
  byStatus('muster_teams', 'Teams of the installation', TeamStatus.options, () => countTeamsByStatus(db));
  byStatus('muster_agents', 'Agents of the installation', AgentStatus.options, () => countAgentsByStatus(db));
  byStatus('muster_merges', 'Merges of the installation', MergeStatus.options, () => countMergesByStatus(db));
  gauge('muster_workers', 'Registered workers', [], async () => [[{}, (await registeredWorkerIds(db)).length]]);
  gauge('muster_cost_usd', 'What the teams that exist have spent', ['model'], async () =>
    [...(await sumSpendingByModel(db))].map(([model, { nanoUsd }]) => [{ model }, nanoUsd / 1e9]),
  );
  gauge('muster_tokens', 'Tokens of the teams that exist', ['model', 'kind'], async () =>
    [...(await sumSpendingByModel(db))].flatMap(([model, spent]): Sample[] => [
      [{ model, kind: 'input' }, spent.inputTokens],
      [{ model, kind: 'output' }, spent.outputTokens],
      [{ model, kind: 'cache_read' }, spent.cacheReadInputTokens],
      [{ model, kind: 'cache_write' }, spent.cacheCreationInputTokens],
    ]),
  );

  const requests = new Histogram({
    name: 'muster_http_request_duration_seconds',
    help: 'HTTP requests to this server, until the end of their answers',
    labelNames: ['method', 'route', 'status'],
    buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 10, 60],
    registers: [registry],
  });
  const timeRequests: MiddlewareHandler = (context, next) => {
    const { outgoing } = context.env as HttpBindings;
    const end = requests.startTimer({ method: context.req.method, route: routeOf(context) });
    outgoing.once('close', () => end({ status: outgoing.statusCode }));
    return next();
  };
  return { registry, timeRequests };
}

export function mountMetrics(app: App, { registry }: Metrics): void {
  documentRoute(app, {
    method: 'get',
    path: '/metrics',
    operationId: 'getMetrics',
    summary: "Metrics in Prometheus's text format",
    access: 'installation',
    responses: { 200: { description: 'OK', content: { 'text/plain': { schema: { type: 'string' } } } } },
  });
  app.get('/metrics', async (context) => {
    authorize(context.var.principal, { access: 'installation', writes: false });
    return context.body(await registry.metrics(), 200, { 'content-type': registry.contentType });
  });
}
