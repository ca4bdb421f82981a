// The build replaces this module with its value (scripts/build-client.js), so that the client loads no schema.
import { API, type Operation } from '../schema/api/routes/index.ts';
import type { Route } from '../schema/api/routes/route.ts';

export const ROUTES = Object.fromEntries(
  Object.entries(API).map(([operation, { method, path }]) => [operation, { method, path }]),
) as Record<Operation, Pick<Route, 'method' | 'path'>>;
