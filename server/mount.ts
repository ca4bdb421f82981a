import { createHash } from 'node:crypto';
import type { OpenAPIHono, RouteConfig } from '@hono/zod-openapi';
import type { Context } from 'hono';
import { z } from 'zod';
import { API, type Operation, type Route } from '../schema/api.ts';
import { describeError, invalidInput, MusterError, Problem } from '../schema/errors.ts';
import { Name } from '../schema/fields.ts';
import { TaskId } from '../schema/task.ts';
import { clip } from '../schema/text.ts';
import type { RequestKey } from '../store/idempotency.ts';
import type { Call, Handlers } from './handler.ts';
import type { Services } from './services.ts';

const NOTHING = z.strictObject({});
const IdempotencyKey = z.string().min(1).max(255);
const PARAMS = {
  team: [Name, 'team_not_found'],
  agent: [Name, 'agent_not_found'],
  id: [TaskId, 'task_not_found'],
} as const;

export function validate<T>(schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (error) throw invalidInput(error);
  return data;
}

/** A name that could not exist is simply not found. */
export function validateParam(name: string, value: string | undefined): string {
  const [schema, code] = PARAMS[name as keyof typeof PARAMS];
  const { data } = schema.safeParse(value);
  if (data === undefined)
    throw new MusterError(code, `There is no ${name === 'id' ? 'task' : name} "${clip(value ?? '', 80)}".`);
  return data;
}

/** Serves and documents every route of `API`. */
export function mountApi(app: OpenAPIHono, handlers: Handlers, services: Services): void {
  for (const [operation, route] of Object.entries(API) as [Operation, Route][]) {
    const handle = handlers[operation] as (call: Call) => Promise<unknown>;
    app.openAPIRegistry.registerPath(describeRoute(operation, route));
    app.on(route.method, route.path.replace(/\{(\w+)\}/g, ':$1'), async (context) => {
      const answer = await handle({ ...services, ...(await readRequest(context, route)) } as Call);
      if (answer instanceof Response) return answer;
      return answer === null ? context.body(null, 204) : context.json(answer as object, route.created ? 201 : 200);
    });
  }
}

async function readRequest({ req }: Context, route: Route): Promise<Record<keyof Omit<Call, keyof Services>, unknown>> {
  const params = Object.fromEntries(
    Object.entries(req.param()).map(([name, value]) => [name, validateParam(name, String(value))]),
  );
  const text = route.method === 'GET' ? '' : await req.text();
  return {
    params,
    query: validate(route.query ?? NOTHING, req.query()),
    body: validate(route.body ?? NOTHING, parseJson(text)),
    requestKey: route.method === 'POST' ? requestKeyOf(req.header('idempotency-key'), req.path, text) : null,
    request: req.raw,
  };
}

/** The body is JSON whatever its Content-Type says, so that a plain `curl -d` works. */
export function parseJson(text: string): unknown {
  try {
    return text.trim() === '' ? {} : JSON.parse(text.replace(/^\uFEFF/, ''));
  } catch (error) {
    throw new MusterError('invalid_request', `The body is not JSON: ${describeError(error)}`);
  }
}

function requestKeyOf(header: string | undefined, path: string, body: string): RequestKey | null {
  if (header === undefined) return null;
  if (!IdempotencyKey.safeParse(header).success)
    throw new MusterError('invalid_request', 'Idempotency-Key must have 1 to 255 characters.');
  // A key belongs to its path, so that two teams' clients cannot collide.
  return { key: `${path} ${header}`, fingerprint: createHash('sha256').update(body).digest('hex') };
}

function describeRoute(
  operationId: string,
  { method, path, summary, query, body, response, created }: Route,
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
