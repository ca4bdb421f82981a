import { z } from 'zod';
import { Line, namedObject, PageQuery, rowId, Time } from '../basics/fields.ts';

export const MEMORY_INDEX = 'MEMORY.md';

export const MEMORY_LIMITS = {
  /** What a first turn shows of the index. */
  indexLines: 200,
  indexChars: 25_000,
  fileChars: 100_000,
  files: 200,
} as const;

export const MemoryId = rowId('a memory');

export const MemoryQuery = PageQuery.extend({
  repo: Line.optional().describe("Only this repository's: the path of its top folder, or its URL."),
});
export type MemoryQuery = z.infer<typeof MemoryQuery>;

export const Memory = namedObject('Memory', {
  id: MemoryId.describe('What routes call it by.'),
  repo: z.string().nullable().describe('Null for a team without one, and for `memory: user`.'),
  agentType: z.string().nullable().describe('Null for the memory that all agents share.'),
  name: z.string().describe("The file's name. `MEMORY.md` is the index."),
  updatedBy: z
    .object({ team: z.string().describe("The team's name."), agent: z.string().describe("The agent's name.") })
    .describe('Who wrote it last.'),
  updatedAt: Time.describe('When it was last written.'),
});
export type Memory = z.infer<typeof Memory>;

export const MemoryFile = Memory.extend({ content: z.string().describe("The file's text.") }).meta({
  id: 'MemoryFile',
});
export type MemoryFile = z.infer<typeof MemoryFile>;
