import type { RouteConfig } from '@hono/zod-openapi';
import type { Context } from 'hono';
import { z } from 'zod';
import { API, type Operation } from '../../schema/api/routes/index.ts';
import type { Route } from '../../schema/api/routes/route.ts';
import { TokenId } from '../../schema/api/token.ts';
import { WebhookId } from '../../schema/api/webhook.ts';
import { MusterError, Problem } from '../../schema/basics/errors.ts';
import { Name } from '../../schema/basics/fields.ts';
import { clip } from '../../schema/basics/text.ts';
import { MemoryId } from '../../schema/project/memory.ts';
import { withAddedFields } from '../../schema/stored.ts';
import { ApprovalId } from '../../schema/teams/approval.ts';
import { CheckId } from '../../schema/teams/check.ts';
import { ScheduleId } from '../../schema/teams/schedule.ts';
import { TaskId } from '../../schema/teams/task.ts';
import { authorize, type Principal } from '../access/principal.ts';
import type { App, Services } from '../services.ts';
import type { Call, Handlers } from './handler.ts';
import { IdempotencyKey, readJsonBody, requestKeyOf, validate } from './input.ts';

const NOTHING = z.strictObject({});

const PARAMS = {
  command: [Name, 'not_found'],
  team: [Name, 'team_not_found'],
  agent: [Name, 'agent_not_found'],
  id: [TaskId, 'task_not_found'],
  approval: [ApprovalId, 'request_not_found'],
  check: [CheckId, 'not_found'],
  scheduleId: [ScheduleId, 'schedule_not_found'],
  webhookId: [WebhookId, 'webhook_not_found'],
  memoryId: [MemoryId, 'memory_not_found'],
  tokenId: [TokenId, 'token_not_found'],
} as const;

/** A name that could not exist is simply not found. */
export function validateParam(name: string, value: string | undefined): string {
  const [schema, code] = PARAMS[name as keyof typeof PARAMS];
  const { data } = schema.safeParse(value);
  if (data === undefined)
    throw new MusterError(
      code,
      `There is no ${name === 'id' ? 'task' : name.replace(/Id$/, '')} "${clip(value ?? '', 80)}".`,
    );
  return data;
}

/** Serves and documents every route of `API`. */
export function mountApi(app: App, handlers: Handlers, services: Services): void {
  for (const [operation, route] of Object.entries(API) as [Operation, Route][]) {
    const handle = handlers[operation] as (call: Call) => Promise<unknown>;
    app.openAPIRegistry.registerPath(describeRoute(operation, route));
    app.on(route.method, route.path.replace(/\{(\w+)\}/g, ':$1'), async (context) => {
      const call = { ...services, ...(await readRequest(context, route, context.var.principal)) } as Call;
      const answer = await handle(call);
      if (answer instanceof Response) return answer;
      if (answer === null) return context.body(null, 204);
      // The answer to a repeated request may be one that an earlier release stored.
      const body = call.requestKey ? withAddedFields(route.response, answer) : answer;
      return context.json(body as object, route.created ? 201 : 200);
    });
  }
}

async function readRequest(
  { req }: Context,
  route: Route,
  principal: Principal,
): Promise<Record<keyof Omit<Call, keyof Services>, unknown>> {
  authorize(principal, {
    access: route.access,
    writes: route.method !== 'GET',
    team: req.param('team'),
    agent: req.param('agent'),
  });
  const params = Object.fromEntries(
    Object.entries(req.param()).map(([name, value]) => [name, validateParam(name, String(value))]),
  );
  const query = validate(route.query ?? NOTHING, req.query());
  const json = route.method === 'GET' ? {} : await readJsonBody(req.raw);
  const body = validate(route.body ?? NOTHING, json);
  const requestKey =
    route.method === 'POST'
      ? requestKeyOf(req.header('idempotency-key'), `${principal.tokenId ?? 'admin'} ${req.path}`, json)
      : null;
  return { principal, params, query, body, requestKey, request: req.raw };
}

function describeRoute(
  operationId: string,
  { method, path, access, summary, query, body, response, created }: Route,
): RouteConfig {
  const json = (schema: z.ZodType): { content: Record<string, { schema: z.ZodType }> } => ({
    content: { 'application/json': { schema } },
  });
  const names = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => name as keyof typeof PARAMS);
  const payload = response instanceof z.ZodNullable ? (response.unwrap() as z.ZodType) : response;
  return {
    operationId,
    summary,
    path,
    method: method.toLowerCase() as RouteConfig['method'],
    security: [{ token: [] }],
    'x-access': access,
    request: {
      params: z.object(Object.fromEntries(names.map((name) => [name, PARAMS[name][0]]))),
      query,
      headers: method === 'POST' ? z.object({ 'Idempotency-Key': IdempotencyKey.optional() }) : undefined,
      body: body && json(body),
    },
    responses: {
      ...(!(response instanceof z.ZodNull) && {
        [created ? 201 : 200]: { description: created ? 'Created' : 'OK', ...json(payload) },
      }),
      ...(response.safeParse(null).success && { 204: { description: 'No content' } }),
      default: { description: 'A problem', content: { 'application/problem+json': { schema: Problem } } },
    },
  };
}
