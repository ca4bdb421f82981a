import { and, eq, not } from 'drizzle-orm';
import { workers } from '../../schema/tables/index.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { warn } from './warnings.ts';

/** With no sandbox, `verify` or an edit is a shell on the worker. A person's team gets one only if the admin gave it. */
export async function pauseIfUnconfined(tx: TeamTx, worker: string): Promise<void> {
  const { limits, paused, ended } = tx.team;
  if (!limits || limits.unsandboxed || paused || ended === 'stopped') return;
  if ((await tx.db.$count(workers, and(eq(workers.id, worker), not(workers.sandbox)))) === 0) return;
  tx.updateTeam({ paused: true });
  warn(
    tx,
    'sandbox',
    'The team was paused, because a worker with no sandbox took it up. Resume it when every worker has one.',
  );
}
