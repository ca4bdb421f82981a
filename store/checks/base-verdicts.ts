import { hash } from 'node:crypto';
import { and, eq, gt, lte, sql } from 'drizzle-orm';
import { baseVerdicts, type TeamRow } from '../../schema/tables/index.ts';
import type { CheckResult } from '../../schema/teams/check.ts';
import type { Database, Reader } from '../store.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { checkSettingsOf } from './verdict.ts';

/** The key cannot see the machine or the registries, which change too. */
const EXPIRY = sql`now() - interval '24 hours'`;

const keyOf = (team: TeamRow): string =>
  hash('sha256', JSON.stringify([team.hub, team.base, checkSettingsOf(team), team.settings.allowedHosts]));

export async function findBaseVerdict(db: Reader, team: TeamRow): Promise<CheckResult | undefined> {
  const isCurrent = and(eq(baseVerdicts.key, keyOf(team)), gt(baseVerdicts.createdAt, EXPIRY));
  return (await db.select().from(baseVerdicts).where(isCurrent))[0]?.result;
}

/** A check that could not run says nothing about the commit, and is not kept. */
export async function keepBaseVerdict(tx: TeamTx, result: CheckResult): Promise<void> {
  if (result.outcome === 'could_not_run') return;
  const set = { result, createdAt: tx.now };
  await tx
    .insert(baseVerdicts)
    .values({ key: keyOf(tx.team), ...set })
    .onConflictDoUpdate({ target: baseVerdicts.key, set });
}

export async function forgetOldBaseVerdicts(db: Database): Promise<void> {
  await db.delete(baseVerdicts).where(lte(baseVerdicts.createdAt, EXPIRY));
}
