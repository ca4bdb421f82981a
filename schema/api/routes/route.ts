import type { z } from 'zod';
import { PageQuery, pageOf } from '../../basics/fields.ts';
import type { Access } from '../token.ts';

export interface Route {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  path: string;
  /** The narrowest token that may call it. Its handler checks what the body asks for. */
  access: Access;
  summary: string;
  query?: z.ZodObject;
  body?: z.ZodType;
  /** Null is sent as 204. */
  response: z.ZodType;
  created?: true;
}

export const TEAM = '/v1/teams/{team}';
export const AGENT = `${TEAM}/agents/{agent}`;

export function route<Path extends string, Details extends Omit<Route, 'method' | 'path'>>(
  method: Route['method'],
  path: Path,
  details: Details,
): Details & { method: Route['method']; path: Path } {
  return { method, path, ...details };
}

/** A GET that answers with one page of items. */
export function listRoute<Path extends string, Item extends z.ZodType>(
  path: Path,
  item: Item,
  details: Pick<Route, 'access' | 'summary'>,
): Omit<Route, 'query' | 'body' | 'response'> & {
  path: Path;
  query: typeof PageQuery;
  response: ReturnType<typeof pageOf<Item>>;
} {
  return route('GET', path, { ...details, query: PageQuery, response: pageOf(item) });
}
