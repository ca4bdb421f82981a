import type { RouteConfig } from '@hono/zod-openapi';
import { z } from 'zod';
import type { Route } from '../../schema/api/routes/route.ts';
import { Problem } from '../../schema/basics/errors.ts';
import { Name } from '../../schema/basics/fields.ts';
import type { App } from '../services.ts';
import { IdempotencyKey, PARAMS } from './input.ts';

interface Content {
  content: Record<string, { schema: z.ZodType }>;
}

export const contentOf = (schema: z.ZodType, type = 'application/json'): Content => ({
  content: { [type]: { schema } },
});

export function ok(schema: z.ZodType, type?: string): Content & { description: string } {
  return { description: 'OK', ...contentOf(schema, type) };
}

export const PROBLEM = { description: 'A problem', ...contentOf(Problem, 'application/problem+json') };
export const TeamParams = z.object({ team: Name });
export const PostHeaders = z.object({ 'Idempotency-Key': IdempotencyKey.optional() });
export const Bytes = z.string().meta({ format: 'binary' });

/** Adds a route that needs a token to the OpenAPI document. */
export function documentRoute(app: App, { access, ...route }: RouteConfig & Pick<Route, 'access'>): void {
  app.openAPIRegistry.registerPath({ ...route, security: [{ token: [] }], 'x-access': access });
}

export function documentJsonRoute(app: App, operationId: string, route: Route): void {
  const { method, path, access, summary, query, body, response, created } = route;
  const names = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => name as keyof typeof PARAMS);
  const payload = response instanceof z.ZodNullable ? (response.unwrap() as z.ZodType) : response;
  const success: RouteConfig['responses'] = created
    ? { 201: { description: 'Created', ...contentOf(payload) } }
    : { 200: ok(payload) };
  documentRoute(app, {
    operationId,
    summary,
    path,
    method: method.toLowerCase() as RouteConfig['method'],
    access,
    request: {
      params: z.object(Object.fromEntries(names.map((name) => [name, PARAMS[name][0]]))),
      query,
      headers: method === 'POST' ? PostHeaders : undefined,
      body: body && contentOf(body),
    },
    responses: {
      ...(!(response instanceof z.ZodNull) && success),
      ...(response.safeParse(null).success && { 204: { description: 'No content' } }),
      default: PROBLEM,
    },
  });
}
