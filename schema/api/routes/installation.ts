import { z } from 'zod';
import { pageOf } from '../../basics/fields.ts';
import { Memory, MemoryFile, MemoryQuery } from '../../project/memory.ts';
import { CreateToken, NewToken, OwnAccess, Token } from '../token.ts';
import { Worker } from '../worker.ts';
import { listRoute, route } from './route.ts';

export const INSTALLATION_ROUTES = {
  getAccess: route('GET', '/v1/access', {
    access: 'any',
    summary: "Tell what the request's token may do",
    response: OwnAccess,
  }),
  createToken: route('POST', '/v1/tokens', {
    access: 'admin',
    summary: 'Make a scoped token',
    body: CreateToken,
    response: NewToken,
    created: true,
  }),
  listTokens: listRoute('/v1/tokens', Token, { access: 'admin', summary: 'List scoped tokens' }),
  revokeToken: route('DELETE', '/v1/tokens/{tokenId}', {
    access: 'admin',
    summary: 'Revoke a token, and end its streams and waits',
    response: z.null(),
  }),

  listMemories: route('GET', '/v1/memories', {
    access: 'installation',
    summary: "List the files of agents' memory",
    query: MemoryQuery,
    response: pageOf(Memory),
  }),
  getMemory: route('GET', '/v1/memories/{memoryId}', {
    access: 'installation',
    summary: 'Get a memory file, with its content',
    response: MemoryFile,
  }),
  deleteMemory: route('DELETE', '/v1/memories/{memoryId}', {
    access: 'admin',
    summary: 'Delete a memory file',
    response: z.null(),
  }),

  listWorkers: listRoute('/v1/workers', Worker, { access: 'installation', summary: 'List live workers' }),
};
