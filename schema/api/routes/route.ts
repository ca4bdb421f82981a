import type { z } from 'zod';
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
