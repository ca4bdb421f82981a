import { randomUUID } from 'node:crypto';
import type { MiddlewareHandler } from 'hono';
import { matchedRoutes } from 'hono/route';
import type { Logger } from 'pino';
import type { Variables } from '../services.ts';

/** The pattern and never the path, which a client could fill with anything. */
export const routeOf = (context: Parameters<MiddlewareHandler>[0]): string =>
  matchedRoutes(context).find(({ method }) => method !== 'ALL')?.path ?? 'unknown';

/** Gives each request an id and a log that carries it. Queries, headers and bodies are never logged. */
export function logRequests(log: Logger): MiddlewareHandler<{ Variables: Variables }> {
  return async (context, next) => {
    const { method, path } = context.req;
    const given = context.req.header('x-request-id') ?? '';
    const requestId = /^[\w.:-]{1,128}$/.test(given) ? given : randomUUID();
    const [, team, agent] = /^\/(?:v1\/teams|git)\/([\w-]{1,64})(?:\/agents\/([\w-]{1,64}))?/.exec(path) ?? [];
    const startedAt = performance.now();
    context.set('log', log.child({ requestId, team, agent }));
    await next();
    // `context.header` would copy the response, and its body would then leave as a stream.
    context.res.headers.set('x-request-id', requestId);
    const facts = {
      method,
      route: routeOf(context),
      status: context.res.status,
      ms: Math.round(performance.now() - startedAt),
    };
    context.var.log[method === 'GET' || path.startsWith('/git/') ? 'debug' : 'info'](facts, 'request');
  };
}
