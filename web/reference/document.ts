// As much of OpenAPI 3.1 as Muster's own document uses.
export interface Schema {
  $ref?: string;
  type?: string | string[];
  description?: string;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  items?: Schema;
  enum?: unknown[];
  const?: unknown;
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
  format?: string;
  pattern?: string;
  default?: unknown;
  example?: unknown;
  minimum?: number;
  maximum?: number;
  maxLength?: number;
}

export type Content = Record<string, { schema: Schema; example?: unknown }>;

export interface Operation {
  operationId?: string;
  summary?: string;
  security?: unknown[];
  'x-access'?: string;
  parameters?: { name: string; in: string; required?: boolean; schema: Schema }[];
  requestBody?: { content: Content };
  responses: Record<string, { description: string; content?: Content }>;
}

export interface OpenApi {
  info: { version: string };
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
}

export interface Route extends Operation {
  id: string;
  method: string;
  path: string;
  group: string;
}

/** Routes by the resource in their path. One that is alone under a team, such as `stop`, is the team's. */
export function routesOf({ paths }: OpenApi): Route[] {
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      ...operation,
      id: operation.operationId ?? path.slice(1),
      method: method.toUpperCase(),
      path,
      group: /^\/v1\/(?:teams\/\{team\}\/)?([\w-]+)/.exec(path)?.[1] ?? 'server',
    })),
  );
  const isAlone = (route: Route): boolean => !routes.some((other) => other !== route && other.group === route.group);
  const homeOf = (route: Route): string => (route.path.includes('{team}') ? 'teams' : 'server');
  return routes.map((route) => (isAlone(route) ? { ...route, group: homeOf(route) } : route));
}
