import { and, eq, lte, ne, or, sql } from 'drizzle-orm';
import { invalid } from '../../schema/basics/errors.ts';
import { type TeamRow, teams } from '../../schema/tables/index.ts';
import { changeForgeState } from '../forges/ending.ts';
import type { Reader } from '../store.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { isVerified, pushedHeadOf } from '../views.ts';
import { markRefsOutdated } from './progress.ts';

/** A head that `verify` has not passed stays off the remote, unless the team has chosen to check only at its end. */
export function mayPush(team: TeamRow): boolean {
  const { verify, verifyOn } = team.settings;
  const isUnchecked = team.verdict?.commit !== team.head.commit;
  return verify === null || isVerified(team) || (verifyOn === 'end' && team.wasGreen && isUnchecked);
}

/** Unlike a resume, it wakes no agent, and serves a stopped team too. The remote may have lost what was pushed. */
export function publishAgain(tx: TeamTx): void {
  const { team } = tx;
  if (team.source.kind === 'none') throw invalid(`Team ${team.name} has no repo to publish to.`);
  markRefsOutdated(tx);
  tx.updateTeam({
    publishState: { ...team.publishState, pushedHead: pushedHeadOf(team), failures: 0, pushAgainAt: team.revision },
  });
  // So the team does not rest again before its pull request has been looked at.
  changeForgeState(tx, { ending: null });
}

export interface Publication {
  revision: number;
  head: string;
  /** Whether `head` reached every place that it was meant for. A team may have nowhere to publish to. */
  published: boolean;
  /** Whether `head` is on the remote. */
  pushed: boolean;
  error: string | null;
}

/** The waits double up to the longest. The tries last about three days, and a resume or a landing starts them again. */
const RETRIES = { firstMs: 2_000, longestMs: 600_000, most: 440 };

function nextTry({ now }: TeamTx, failures: number): Date | null {
  if (failures === 0 || failures > RETRIES.most) return null;
  return new Date(now.getTime() + Math.min(RETRIES.firstMs * 2 ** (failures - 1), RETRIES.longestMs));
}

/** An outcome for the revision that is recorded already is a retry's. */
export function recordPublication(tx: TeamTx, { revision, head, published, pushed, error }: Publication): void {
  const { team } = tx;
  const isRetry = revision === team.publishedRevision;
  if (revision < team.publishedRevision || (isRetry && !team.publishError)) return;
  // It knows nothing of the commits that were taken in since, and a later revision is due anyway.
  if (revision < (team.publishState?.takenIn?.revision ?? 0)) return;
  const pushedHead = pushed ? head : pushedHeadOf(team);
  // A remote may word the same refusal differently each time, so a retry that gets no further says nothing.
  const isNews = !isRetry || error === null || pushedHead !== pushedHeadOf(team);
  const earlierFailures = isRetry ? (team.publishState?.failures ?? 0) : 0;
  const failures = error === null ? 0 : earlierFailures + 1;
  const asked = team.publishState?.pushAgainAt;
  const pushAgainAt = asked !== undefined && (error !== null || revision < asked) ? asked : undefined;
  tx.updateTeam({
    publishState: { ...team.publishState, pushedHead, failures, pushAgainAt },
    publishRetryAt: nextTry(tx, failures),
  });
  if (!isNews) return;
  tx.updateTeam({ publishedRevision: revision, publishError: error, publishedHead: published ? head : null });
  if (published || error || asked !== undefined) tx.emit('team.published', { head, published, pushed, error });
}

/** Commits that someone else pushed have just landed, so the next push builds on them. */
export function recordTakenIn(tx: TeamTx, commit: string): void {
  tx.updateTeam({ publishState: { pushedHead: commit, failures: 0, takenIn: { commit, revision: tx.team.revision } } });
}

const isDue = or(ne(teams.revision, teams.publishedRevision), lte(teams.publishRetryAt, sql`now()`));

/** The teams whose refs are behind, or whose time has come for another try. */
export async function teamsToPublish(db: Reader): Promise<string[]> {
  return (await db.select({ id: teams.id }).from(teams).where(isDue)).map(({ id }) => id);
}

export async function isRetryDue(db: Reader, team: TeamRow): Promise<boolean> {
  return team.publishRetryAt !== null && (await db.$count(teams, and(eq(teams.id, team.id), isDue))) > 0;
}
