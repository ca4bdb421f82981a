import { eq, lt, sql } from 'drizzle-orm';
import { MusterError } from '../../schema/basics/errors.ts';
import { idempotencyKeys } from '../../schema/tables/index.ts';
import { findRow } from '../database/queries.ts';
import type { Database, Reader } from '../store.ts';
import { settle } from '../teams/status.ts';
import { forgetTokenRequests } from '../tokens.ts';
import type { TeamTx } from './team-tx.ts';

export interface RequestKey {
  key: string;
  /** Tells a repeated request from another one that reuses its key. */
  fingerprint: string;
}

export const keyMismatch = (): MusterError =>
  new MusterError('idempotency_mismatch', 'This Idempotency-Key was already used for a different request.');

export async function recallResponse<T>(
  db: Reader,
  request: RequestKey | null,
): Promise<{ response: T; teamId: string | null } | null> {
  if (!request) return null;
  const earlier = await findRow(db, idempotencyKeys, eq(idempotencyKeys.key, request.key));
  if (earlier && earlier.fingerprint !== request.fingerprint) throw keyMismatch();
  return earlier ? { response: earlier.response as T, teamId: earlier.teamId } : null;
}

/**
 * Makes a change at most once for a key. The response commits with the change, so no crash can part the two.
 * `present` runs after the team has settled, and sees the status that the change led to.
 */
export async function once<Changed, T>(
  tx: TeamTx,
  request: RequestKey | null,
  change: () => Promise<Changed> | Changed,
  present: (changed: Changed) => T,
): Promise<T> {
  const earlier = await recallResponse<T>(tx.db, request);
  // A repeat that raced the first request to make a team has inserted a second one, which must not commit.
  if (earlier && earlier.teamId !== tx.team.id) throw keyMismatch();
  if (earlier) return earlier.response;
  const changed = await change();
  await settle(tx);
  const response = present(changed);
  if (!request) return response;
  const stored = await tx
    .insert(idempotencyKeys)
    .values({ ...request, teamId: tx.team.id, response })
    .onConflictDoNothing()
    .returning({ key: idempotencyKeys.key });
  if (stored.length === 0) throw keyMismatch();
  return response;
}

/** The same for a change that belongs to no team. With no team's row to lock, repeats wait on the key. */
export function onceWithoutTeam<T>(
  db: Database,
  request: RequestKey | null,
  change: (tx: Database) => Promise<T>,
): Promise<T> {
  return db.transaction(async (tx) => {
    if (!request) return change(tx);
    await tx.execute(sql`select pg_advisory_xact_lock(hashtext(${request.key}))`);
    const earlier = await recallResponse<T>(tx, request);
    if (earlier) return earlier.response;
    const response = await change(tx);
    await tx.insert(idempotencyKeys).values({ ...request, response });
    return response;
  });
}

export async function forgetOldKeys(db: Database): Promise<void> {
  const before = sql`now() - interval '24 hours'`;
  await db.delete(idempotencyKeys).where(lt(idempotencyKeys.createdAt, before));
  await forgetTokenRequests(db, before);
}
