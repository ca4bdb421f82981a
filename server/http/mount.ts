import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Context } from 'hono';
import { z } from 'zod';
import { API, type Operation } from '../../schema/api/routes/index.ts';
import type { Route } from '../../schema/api/routes/route.ts';
import { withAddedFields } from '../../schema/stored.ts';
import { attemptAt, authorize, type Principal, reachTeam } from '../access/principal.ts';
import type { App, Services } from '../services.ts';
import type { Call, Handlers } from './handler.ts';
import { readJsonBody, requestKeyOf, validate, validateParam } from './input.ts';
import { documentJsonRoute } from './openapi.ts';

const NOTHING = z.strictObject({});

/** Serves and documents every route of `API`. */
export function mountApi(app: App, handlers: Handlers, services: Services): void {
  for (const [operation, route] of Object.entries(API) as [Operation, Route][]) {
    const handle = handlers[operation] as (call: Call) => Promise<unknown>;
    documentJsonRoute(app, operation, route);
    app.on(route.method, route.path.replace(/\{(\w+)\}/g, ':$1'), async (context) => {
      const call = { ...services, ...(await readRequest(context, route, context.var.principal, services)) } as Call;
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
  { store }: Services,
): Promise<Record<keyof Omit<Call, keyof Services>, unknown>> {
  authorize(principal, { ...attemptAt(route), team: req.param('team'), agent: req.param('agent') });
  const params = Object.fromEntries(
    Object.entries(req.param()).map(([name, value]) => [name, validateParam(name, String(value))]),
  );
  // Here, so that no handler can forget to keep a person to their own teams.
  if (principal.grant && params.team !== undefined) await reachTeam(store.db, principal, params.team);
  const query = validate(route.query ?? NOTHING, req.query());
  const json = route.method === 'GET' ? {} : await readJsonBody(req.raw);
  const body = validate(route.body ?? NOTHING, json);
  if (route.body) await nextTurn();
  const requestKey =
    route.method === 'POST'
      ? requestKeyOf(req.header('idempotency-key'), `${principal.tokenId ?? 'admin'} ${req.path}`, json)
      : null;
  return { principal, params, query, body, requestKey, request: req.raw };
}
