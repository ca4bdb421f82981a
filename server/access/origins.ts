import type { IncomingHttpHeaders } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import type { MiddlewareHandler } from 'hono';
import { clip } from '../../schema/basics/text.ts';
import { forbidden } from './principal.ts';

const PREFLIGHT = {
  'access-control-allow-methods': 'GET, POST, PATCH, DELETE',
  'access-control-allow-headers':
    'Authorization, Content-Type, Idempotency-Key, Last-Event-ID, Mcp-Protocol-Version, Mcp-Method, Mcp-Name',
  'access-control-max-age': '600',
};

/** A browser names the page that a request comes from. Other clients send no Origin, and pass. */
export function assertOrigin({ origin, host }: IncomingHttpHeaders, allowed: readonly string[]): void {
  // Behind a proxy that ends TLS, the server's own pages are https.
  if (origin === undefined || [`http://${host}`, `https://${host}`, ...allowed].includes(origin)) return;
  throw forbidden(
    `Pages from ${clip(origin, 200)} may not call this API. MUSTER_ALLOWED_ORIGINS lists those that may.`,
  );
}

/** The headers go on Node's response, so that refusals and event streams have them too. */
export function checkOrigins(allowed: readonly string[]): MiddlewareHandler {
  return async (context, next) => {
    const { incoming, outgoing } = context.env as HttpBindings;
    const { origin } = incoming.headers;
    outgoing.setHeader('vary', 'Origin');
    assertOrigin(incoming.headers, allowed);
    if (origin === undefined) return next();
    outgoing.setHeader('access-control-allow-origin', origin);
    outgoing.setHeader('access-control-expose-headers', 'Retry-After');
    return incoming.method === 'OPTIONS' ? context.body(null, 204, PREFLIGHT) : next();
  };
}
