// What is known of the checks on a team's head.

import { and, eq } from 'drizzle-orm';
import type { TeamRow } from '../../schema/tables/index.ts';
import { checks } from '../../schema/tables/index.ts';
import { type Check, CheckId, type CheckResult, type CheckSummary, shortOutput } from '../../schema/teams/check.ts';
import { only, type Reader } from '../store.ts';
import { markRefsOutdated } from '../teams/progress.ts';
import { mayPush } from '../teams/publication.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { plainVariablesOf } from '../views.ts';

export const checkOfHead = ({ verdict, head }: TeamRow): CheckSummary | undefined =>
  verdict?.commit === head.commit ? verdict.check : undefined;

/** The settings that decide whether a commit is green. */
export function checkSettingsOf(team: TeamRow): string {
  const { verify, verifyOn, verifyTimeoutMs, setup } = team.settings;
  return JSON.stringify([verify, verifyOn, verifyTimeoutMs, setup, plainVariablesOf(team), team.env, team.setupEnv]);
}

export function recordVerdict(tx: TeamTx, check: CheckSummary, wholeOutput: string): void {
  const { team } = tx;
  const verdict = { commit: check.commit, passed: check.outcome === 'passed', output: shortOutput(wholeOutput), check };
  const wasHeldBack = !mayPush(team);
  tx.updateTeam({ verdict, wasGreen: team.wasGreen || verdict.passed });
  tx.emit('team.verified', { head: verdict.commit, passed: verdict.passed, output: verdict.output, checkId: check.id });
  if (team.settings.push && wasHeldBack && mayPush(team) && team.head.commit !== team.base) markRefsOutdated(tx);
}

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
