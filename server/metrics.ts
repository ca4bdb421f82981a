import type { HttpBindings } from '@hono/node-server';
import type { MiddlewareHandler } from 'hono';
import { matchedRoutes } from 'hono/route';
import { collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { AgentStatus } from '../schema/agent.ts';
import { TeamStatus } from '../schema/team.ts';
import { countAgentsByStatus, countTeamsByStatus, type StatusCounts } from '../store/census.ts';
import type { Store } from '../store/store.ts';
import { authorize } from './access/principal.ts';
import type { App } from './services.ts';

export interface Metrics {
  registry: Registry;
  timeRequests: MiddlewareHandler;
}

export function createMetrics({ db, log }: Store): Metrics {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });

  const byStatus = (name: string, help: string, statuses: string[], read: () => Promise<StatusCounts>): Gauge =>
    new Gauge({
      name,
      help,
      labelNames: ['status'],
      registers: [registry],
      async collect() {
        try {
          const counts = new Map((await read()).map(({ status, count }) => [status, count]));
          for (const status of statuses) this.set({ status }, counts.get(status) ?? 0);
        } catch (err) {
          // The other metrics are most wanted when the database is away.
          log.warn({ err }, `${name} is left out of the metrics`);
          this.reset();
        }
      },
    });
  byStatus('muster_teams', 'Teams of the installation', TeamStatus.options, () => countTeamsByStatus(db));
  byStatus('muster_agents', 'Agents of the installation', AgentStatus.options, () => countAgentsByStatus(db));

  const requests = new Histogram({
    name: 'muster_http_request_duration_seconds',
    help: 'HTTP requests to this server, until the end of their answers',
    labelNames: ['method', 'route', 'status'],
    buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 10, 60],
    registers: [registry],
  });
  const timeRequests: MiddlewareHandler = (context, next) => {
    const { outgoing } = context.env as HttpBindings;
    // The pattern and never the path, or clients could make series without end.
    const route = matchedRoutes(context).find(({ method }) => method !== 'ALL')?.path ?? 'unknown';
    const end = requests.startTimer({ method: context.req.method, route });
    outgoing.once('close', () => end({ status: outgoing.statusCode }));
    return next();
  };
  return { registry, timeRequests };
}

export function mountMetrics(app: App, { registry }: Metrics): void {
  app.openAPIRegistry.registerPath({
    method: 'get',
    path: '/metrics',
    operationId: 'getMetrics',
    summary: "Metrics in Prometheus's text format",
    security: [{ token: [] }],
    'x-access': 'installation',
    responses: { 200: { description: 'OK', content: { 'text/plain': { schema: { type: 'string' } } } } },
  });
  app.get('/metrics', async (context) => {
    authorize(context.var.principal, { access: 'installation', writes: false });
    return context.body(await registry.metrics(), 200, { 'content-type': registry.contentType });
  });
}
