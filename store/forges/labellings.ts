// From a label on an issue to its team. A labelling is used up in the transaction that makes that team.
import { and, eq, isNotNull, type SQL } from 'drizzle-orm';
import { forgeLinks, type LabellingRow, labellings, type TeamRow, teams, triggers } from '../../schema/tables/index.ts';
import { awaitsReview } from '../../schema/teams/team.ts';
import { findRow } from '../database/queries.ts';
import type { Database, Reader } from '../store.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { fits, roomOf } from './trigger-limits.ts';

type Key = Pick<LabellingRow, 'repositoryKey' | 'id'>;

/** What was true when a server began to make a team no longer is. It looks again later. */
export class Overtaken extends Error {}

const whereIs = ({ repositoryKey, id }: Key): SQL | undefined =>
  and(eq(labellings.repositoryKey, repositoryKey), eq(labellings.id, id));

export const isKnownLabelling = async (db: Reader, key: Key): Promise<boolean> =>
  (await findRow(db, labellings, whereIs(key))) !== undefined;

/** It takes the place of an earlier one of the same issue that still waits. With no ticket, it is only noted. */
export function addLabelling(db: Database, labelling: Omit<LabellingRow, 'said'>): Promise<void> {
  const { triggerId, issue } = labelling;
  return db.transaction(async (tx) => {
    // A trigger that is deleted meanwhile must not leave an issue waiting for it.
    if ((await tx.select().from(triggers).where(eq(triggers.id, triggerId)).for('update')).length === 0) return;
    const ofIssue = and(eq(labellings.triggerId, triggerId), eq(labellings.issue, issue));
    await tx.update(labellings).set({ ticket: null }).where(ofIssue);
    await tx.insert(labellings).values(labelling).onConflictDoNothing();
  });
}

export function waitingLabellings(db: Reader, triggerId: number): Promise<LabellingRow[]> {
  const waits = and(eq(labellings.triggerId, triggerId), isNotNull(labellings.ticket));
  return db.select().from(labellings).where(waits).orderBy(labellings.labelledAt, labellings.issue);
}

export async function changeLabelling(db: Database, key: Key, changes: Partial<LabellingRow>): Promise<void> {
  await db.update(labellings).set(changes).where(whereIs(key));
}

type IssueKey = Pick<LabellingRow, 'repositoryKey' | 'issue'>;

export const isIssueTaken = async (db: Reader, key: IssueKey): Promise<boolean> =>
  (await findTeamOnIssue(db, key)) !== undefined;

/** The team that is under way for the issue, or whose pull request is open. */
export async function findTeamOnIssue(
  db: Reader,
  { repositoryKey, issue }: IssueKey,
): Promise<Pick<TeamRow, 'name' | 'forge' | 'createdBy'> | undefined> {
  const owners = await db
    .select({ name: teams.name, status: teams.status, forge: teams.forge, createdBy: teams.createdBy })
    .from(teams)
    .innerJoin(forgeLinks, eq(forgeLinks.teamId, teams.id))
    .where(and(eq(forgeLinks.repositoryKey, repositoryKey), eq(forgeLinks.issue, issue)));
  return owners.find(
    ({ status, forge }) =>
      status === 'running' || status === 'waiting' || awaitsReview({ status, pullRequest: forge?.pullRequest ?? null }),
  );
}

/** `tx` makes the team, and has yet to link it. */
export async function useLabelling(tx: TeamTx, labelling: LabellingRow): Promise<void> {
  const db = tx.sharedDb;
  // All of the repository's, since an issue may have the labels of two.
  await db
    .select()
    .from(triggers)
    .where(eq(triggers.repositoryKey, labelling.repositoryKey))
    .orderBy(triggers.id)
    .for('update');
  const room = await roomOf(db, labelling.triggerId);
  if (!room?.hasPlace || !fits(tx.team.settings.maxBudgetUsd, room) || (await isIssueTaken(db, labelling)))
    throw new Overtaken();
  const waits = and(whereIs(labelling), isNotNull(labellings.ticket));
  if ((await db.update(labellings).set({ ticket: null }).where(waits).returning()).length === 0) throw new Overtaken();
}
