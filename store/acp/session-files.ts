import { and, eq, gte, type SQL, sql } from 'drizzle-orm';
import { type AgentRow, acpSessionPieces as pieces, type SessionPiece } from '../../schema/tables/index.ts';
import type { Reader } from '../store.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

const PIECES_PER_INSERT = 50;

export interface SessionFileChanges {
  written: SessionPiece[];
  /** Files that have shrunk or gone, with the number of pieces that each has left. */
  shortened: { path: string; length: number }[];
}

const ownedBy = (agent: AgentRow): SQL => eq(pieces.agentId, agent.id);

/** In order, file by file. */
export function readSessionFiles(db: Reader, agent: AgentRow): Promise<SessionPiece[]> {
  return db.select().from(pieces).where(ownedBy(agent)).orderBy(pieces.path, pieces.position);
}

/** It commits with the checkpoint, so that a conversation and its files recover together. */
export async function recordSessionFiles(
  tx: TeamTx,
  agent: AgentRow,
  { written, shortened }: SessionFileChanges,
): Promise<void> {
  for (const { path, length } of shortened)
    await tx.delete(pieces).where(and(ownedBy(agent), eq(pieces.path, path), gte(pieces.position, length)));
  for (let start = 0; start < written.length; start += PIECES_PER_INSERT) {
    await tx
      .insert(pieces)
      .values(written.slice(start, start + PIECES_PER_INSERT).map((piece) => ({ ...piece, agentId: agent.id })))
      .onConflictDoUpdate({
        target: [pieces.agentId, pieces.path, pieces.position],
        set: { base64: sql`excluded.base64` },
      });
  }
}

export async function dropSessionFiles(tx: TeamTx, agent: AgentRow): Promise<void> {
  await tx.delete(pieces).where(ownedBy(agent));
}
