import { hash } from 'node:crypto';
import { and, eq, gt, sql } from 'drizzle-orm';
import { MusterError } from '../schema/basics/errors.ts';
import type { Page } from '../schema/basics/fields.ts';
import { withoutCredentials } from '../schema/basics/text.ts';
import type { AgentProfile } from '../schema/project/agent-file.ts';
import { MEMORY_LIMITS, type Memory, type MemoryFile, type MemoryQuery } from '../schema/project/memory.ts';
import { type AgentRow, type MemoryRow, memories, type TeamRow } from '../schema/tables/index.ts';
import { keyOfPerson } from '../schema/teams/person.ts';
import { readPage } from './database/paging.ts';
import type { Database, Reader } from './store.ts';
import type { TeamTx } from './transaction/team-tx.ts';

/** Whose memory: a repository's, or that of one agent type. */
export type MemoryOwner = Pick<MemoryRow, 'owner' | 'repo' | 'teamId' | 'agentType'>;

/** One name for a repository, whatever token or ending its URL was given with. */
function repoName(location: string): string {
  const name = withoutCredentials(location).replace(/(?<=[^/])\/+$/, '');
  return name.startsWith('/') ? name : name.replace(/\.git$/, '');
}

/** The memory of an agent whose file is `profile`. */
export function memoryOwnerOf({ id, source, createdBy }: TeamRow, profile: AgentProfile | null): MemoryOwner {
  const spansRepos = profile?.memory === 'user';
  const repo = spansRepos || source.location === null ? null : repoName(source.location);
  const teamId = spansRepos || repo !== null ? null : id;
  const agentType = profile?.memory ? profile.name.toLowerCase() : null;
  // What one person's agents note would otherwise be shown to another's, or instruct the admin's.
  const person = createdBy ? [keyOfPerson(createdBy)] : [];
  const owner = hash('sha256', JSON.stringify([repo, teamId, agentType, ...person]));
  return { owner, repo, teamId, agentType };
}

export async function listMemoryNames(db: Reader, { owner }: MemoryOwner): Promise<string[]> {
  const rows = await db.select({ name: memories.name }).from(memories).where(eq(memories.owner, owner));
  return rows.map(({ name }) => name).sort();
}

export async function recall(db: Reader, { owner }: MemoryOwner, name: string): Promise<string | null> {
  const [file] = await db
    .select({ content: memories.content })
    .from(memories)
    .where(and(eq(memories.owner, owner), eq(memories.name, name)));
  return file?.content ?? null;
}

/** Replaces a file's content with what `change` makes of it. Null, either way, stands for no file. */
export async function changeMemory(
  { sharedDb: db, team, now }: TeamTx,
  agent: AgentRow,
  file: MemoryOwner & { name: string },
  change: (content: string | null) => string | null,
): Promise<string | null> {
  // Other teams write here too, and the team's lock does not hold them off.
  await db.execute(sql`select pg_advisory_xact_lock(hashtext(${`muster memory ${file.owner}`}))`);
  const before = await recall(db, file, file.name);
  const content = change(before);
  if (content === null) {
    await db.delete(memories).where(and(eq(memories.owner, file.owner), eq(memories.name, file.name)));
    return null;
  }
  const { fileChars, files } = MEMORY_LIMITS;
  if (content.length > fileChars) {
    throw new MusterError('too_large', `${file.name} would be over ${fileChars} characters. Shorten it, or split it.`);
  }
  if (before === null && (await db.$count(memories, eq(memories.owner, file.owner))) >= files) {
    throw new MusterError('limit_reached', `The memory is full, with ${files} files. Merge or delete some.`);
  }
  const set = { content, updatedBy: { team: team.name, agent: agent.name }, updatedAt: now };
  await db
    .insert(memories)
    .values({ ...file, ...set })
    .onConflictDoUpdate({ target: [memories.owner, memories.name], set });
  return content;
}

const { id, repo, agentType, name, updatedBy, updatedAt } = memories;
const LISTED = { id, repo, agentType, name, updatedBy, updatedAt };

const memoryView = (row: Pick<MemoryRow, keyof typeof LISTED>): Memory => ({
  ...row,
  id: String(row.id),
  updatedAt: row.updatedAt.toISOString(),
});

export function listMemories(db: Database, query: MemoryQuery): Promise<Page<Memory>> {
  const inRepo = query.repo === undefined ? undefined : eq(memories.repo, repoName(query.repo));
  return readPage(
    query,
    (after, limit) =>
      db
        .select(LISTED)
        .from(memories)
        .where(and(gt(memories.id, after), inRepo))
        .orderBy(memories.id)
        .limit(limit),
    (row) => row.id,
    memoryView,
  );
}

const notFound = (id: number): MusterError => new MusterError('memory_not_found', `There is no memory "${id}".`);

export async function readMemory(db: Database, id: number): Promise<MemoryFile> {
  const [row] = await db
    .select({ ...LISTED, content: memories.content })
    .from(memories)
    .where(eq(memories.id, id));
  if (!row) throw notFound(id);
  return { ...memoryView(row), content: row.content };
}

export async function deleteMemory(db: Database, id: number): Promise<void> {
  const deleted = await db.delete(memories).where(eq(memories.id, id)).returning({ id: memories.id });
  if (deleted.length === 0) throw notFound(id);
}
