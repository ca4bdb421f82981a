import { and, eq } from 'drizzle-orm';
import { checks } from '../../schema/tables/index.ts';
import { type Check, CheckId, type CheckResult, type CheckSummary } from '../../schema/teams/check.ts';
import { only, type Reader } from '../store.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

export async function saveCheck(tx: TeamTx, result: CheckResult): Promise<CheckSummary> {
  const values = { ...result, teamId: tx.team.id, createdAt: tx.now };
  const { id } = only(await tx.insert(checks).values(values).returning({ id: checks.id }));
  const { output: _output, ...summary } = result;
  return { id: String(id), ...summary };
}

export async function findCheck(db: Reader, teamId: string, id: string): Promise<Check | undefined> {
  const isIt = and(eq(checks.teamId, teamId), eq(checks.id, Number(id)));
  const [row] = CheckId.safeParse(id).success ? await db.select().from(checks).where(isIt) : [];
  if (!row) return undefined;
  const { teamId: _teamId, createdAt, ...check } = row;
  return { ...check, id, createdAt: createdAt.toISOString() };
}
