import { z } from 'zod';
import { PageQuery, pageOf } from '../../basics/fields.ts';
import { Memory, MemoryFile, MemoryQuery } from '../../project/memory.ts';
import { CreateToken, NewToken, Token } from '../token.ts';
import { Worker } from '../worker.ts';
import type { Route } from './route.ts';

export const INSTALLATION_ROUTES = {
  createToken: {
    method: 'POST',
    path: '/v1/tokens',
    access: 'admin',
    summary: 'Make a scoped token',
    body: CreateToken,
    response: NewToken,
    created: true,
  },
  listTokens: {
    method: 'GET',
    path: '/v1/tokens',
    access: 'admin',
    summary: 'List scoped tokens',
    query: PageQuery,
    response: pageOf(Token),
  },
  revokeToken: {
    method: 'DELETE',
    path: '/v1/tokens/{tokenId}',
    access: 'admin',
    summary: 'Revoke a token, and end its streams and waits',
    response: z.null(),
  },

  listMemories: {
    method: 'GET',
    path: '/v1/memories',
    access: 'installation',
    summary: "List the files of agents' memory",
    query: MemoryQuery,
    response: pageOf(Memory),
  },
  getMemory: {
    method: 'GET',
    path: '/v1/memories/{memoryId}',
    access: 'installation',
    summary: 'Get a memory file, with its content',
    response: MemoryFile,
  },
  deleteMemory: {
    method: 'DELETE',
    path: '/v1/memories/{memoryId}',
    access: 'admin',
    summary: 'Delete a memory file',
    response: z.null(),
  },

  listWorkers: {
    method: 'GET',
    path: '/v1/workers',
    access: 'installation',
    summary: 'List live workers',
    query: PageQuery,
    response: pageOf(Worker),
  },
} as const satisfies Record<string, Route>;
