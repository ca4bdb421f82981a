import type { RouteConfig } from '@hono/zod-openapi';
import { z } from 'zod';
import { EXAMPLES } from '../../schema/api/examples/index.ts';
import type { Operation } from '../../schema/api/routes/index.ts';
import type { Route } from '../../schema/api/routes/route.ts';
import { Problem } from '../../schema/basics/errors.ts';
import { VERSION } from '../../schema/version.ts';
import type { App } from '../services.ts';
import { IdempotencyKey, PARAMS } from './input.ts';

interface Content {
  content: Record<string, { schema: z.ZodType; example?: unknown }>;
}

export const contentOf = (schema: z.ZodType, type = 'application/json', example?: unknown): Content => ({
  content: { [type]: { schema, ...(example !== undefined && { example }) } },
});

export function ok(schema: z.ZodType, type?: string): Content & { description: string } {
  return { description: 'OK', ...contentOf(schema, type) };
}

const PATH_PARAMS: Record<keyof typeof PARAMS, [description: string, example: string]> = {
  team: ["The team's name.", 'docs'],
  agent: ["The member's name.", 'ann'],
  command: ["The background command's name.", 'command-1'],
  id: ["The task's id.", '1'],
  approval: ["The approval's id.", '1'],
  check: ["The check's id, such as a merge's `checkId`.", '1'],
  scheduleId: ["The schedule's id.", '1'],
  triggerId: ["The trigger's id.", '1'],
  webhookId: ["The webhook's id.", '1'],
  memoryId: ["The memory file's id.", '1'],
  tokenId: ["The token's id, which is not its secret.", '1'],
};

function pathParam(name: keyof typeof PARAMS): z.ZodType {
  const [description, example] = PATH_PARAMS[name];
  return PARAMS[name][0].meta({ description, example });
}

export const PROBLEM = { description: 'A problem', ...contentOf(Problem, 'application/problem+json') };
export const TeamParams = z.object({ team: pathParam('team') });
export const PostHeaders = z.object({
  'Idempotency-Key': IdempotencyKey.optional().describe(
    'Makes the request take effect once: for 24 hours, a repeat with this key gets the first answer.',
  ),
});
export const Bytes = z.string().meta({ format: 'binary' });

/** The document is built at the first request for it, when every route has been added, and then kept. */
export function mountDocument(app: App): void {
  app.openAPIRegistry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' });
  let text: string | undefined;
  app.get('/openapi.json', (context) => {
    text ??= JSON.stringify(
      app.getOpenAPI31Document({ openapi: '3.1.0', info: { title: 'Muster', version: VERSION } }),
    );
    return context.body(text, 200, { 'content-type': 'application/json' });
  });
}

/** Adds a route that needs a token to the OpenAPI document. */
export function documentRoute(app: App, { access, ...route }: RouteConfig & Pick<Route, 'access'>): void {
  app.openAPIRegistry.registerPath({ ...route, security: [{ token: [] }], 'x-access': access });
}

export function documentJsonRoute(app: App, operationId: string, route: Route): void {
  const { method, path, access, summary, query, body, response, created } = route;
  const names = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => name as keyof typeof PARAMS);
  const payload = response instanceof z.ZodNullable ? (response.unwrap() as z.ZodType) : response;
  const example = EXAMPLES[operationId as Operation];
  const answer = contentOf(payload, undefined, example?.answer);
  const success: RouteConfig['responses'] = created
    ? { 201: { description: 'Created', ...answer } }
    : { 200: { description: 'OK', ...answer } };
  documentRoute(app, {
    operationId,
    summary,
    path,
    method: method.toLowerCase() as RouteConfig['method'],
    access,
    request: {
      params: z.object(Object.fromEntries(names.map((name) => [name, pathParam(name)]))),
      query,
      headers: method === 'POST' ? PostHeaders : undefined,
      body: body && contentOf(body, undefined, example?.body),
    },
    responses: {
      ...(!(response instanceof z.ZodNull) && success),
      ...(response.safeParse(null).success && { 204: { description: 'No content' } }),
      default: PROBLEM,
    },
  });
}
