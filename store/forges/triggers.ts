import { and, desc, eq, isNotNull, sql } from 'drizzle-orm';
import { MusterError } from '../../schema/basics/errors.ts';
import type { Page, PageQuery } from '../../schema/basics/fields.ts';
import { forgeLinks, labellings, type TriggerRow, teams, triggers } from '../../schema/tables/index.ts';
import type { ForgeRepository } from '../../schema/teams/forge.ts';
import type { Grant, Person } from '../../schema/teams/person.ts';
import { TRIGGER_LIMITS, type Trigger } from '../../schema/teams/trigger.ts';
import { readPageById } from '../database/paging.ts';
import { findRow } from '../database/queries.ts';
import { whereMakerReached } from '../people.ts';
import { readableBodyOf } from '../schedules/team-body.ts';
import { type Database, only, type Reader } from '../store.ts';
import { waitingLabellings } from './labellings.ts';
import { keyOfRepository, pageOfRepository, whereDue } from './polling.ts';
import { spentInDay } from './trigger-limits.ts';

const noSuchTrigger = (id: number): MusterError => new MusterError('trigger_not_found', `There is no trigger ${id}.`);

export async function triggerView(db: Reader, trigger: TriggerRow): Promise<Trigger> {
  const { id, label, repository, team, maxTeams, maxDailyBudgetUsd, spending, lastError, createdAt } = trigger;
  return {
    id: String(id),
    label,
    repository: pageOfRepository(repository),
    team: readableBodyOf(team),
    maxTeams,
    maxDailyBudgetUsd,
    spentUsd: spentInDay(spending) / 1e9,
    waiting: (await waitingLabellings(db, id)).map(({ issue }) => issue),
    teams: await latestTeams(db, id),
    lastError,
    createdBy: trigger.createdBy,
    createdAt: createdAt.toISOString(),
  };
}

function latestTeams(db: Reader, triggerId: number): Promise<Trigger['teams']> {
  return db
    .select({ name: teams.name, issue: forgeLinks.issue, status: teams.status })
    .from(teams)
    .innerJoin(forgeLinks, eq(forgeLinks.teamId, teams.id))
    .where(eq(forgeLinks.triggerId, triggerId))
    .orderBy(desc(teams.createdAt))
    .limit(TRIGGER_LIMITS.listedTeams);
}

export type TriggerSettings = Pick<TriggerRow, 'label' | 'team' | 'maxTeams' | 'maxDailyBudgetUsd'>;
type NewTrigger = TriggerSettings & { repository: ForgeRepository; createdBy: Person | undefined };

async function assertLabelFree(db: Reader, repositoryKey: string, wanted: string, ownId?: number): Promise<void> {
  const others = await db.select().from(triggers).where(eq(triggers.repositoryKey, repositoryKey));
  const twin = others.find(({ id, label }) => id !== ownId && label.toLowerCase() === wanted.toLowerCase());
  if (twin) throw new MusterError('name_taken', `Trigger ${twin.id} already has that label and repository.`);
}

export async function addTrigger(db: Database, trigger: NewTrigger): Promise<TriggerRow> {
  if ((await db.$count(triggers)) >= TRIGGER_LIMITS.triggers)
    throw new MusterError('limit_reached', `There can be ${TRIGGER_LIMITS.triggers} triggers.`);
  const repositoryKey = keyOfRepository(trigger.repository);
  await assertLabelFree(db, repositoryKey, trigger.label);
  const start = { spending: { counted: {}, recent: [] }, dueAt: sql`now()`, createdAt: sql`now()` };
  return only(
    await db
      .insert(triggers)
      .values({ ...trigger, repositoryKey, ...start })
      .returning(),
  );
}

export const findTrigger = (db: Reader, id: number): Promise<TriggerRow | undefined> =>
  findRow(db, triggers, eq(triggers.id, id));

/** For a person's token, only their own on its repositories exist. */
export async function readTrigger(db: Reader, id: number, grant: Grant | null): Promise<TriggerRow> {
  const trigger = await findRow(db, triggers, eq(triggers.id, id), await whereMakerReached(db, triggers, grant));
  if (!trigger) throw noSuchTrigger(id);
  return trigger;
}

/** It is due at once, since the change may be what its waiting issues need. */
export function updateTrigger(
  db: Database,
  id: number,
  settingsOf: (current: TriggerRow) => TriggerSettings,
): Promise<TriggerRow> {
  const isIt = eq(triggers.id, id);
  return db.transaction(async (tx) => {
    const [current] = await tx.select().from(triggers).where(isIt).for('update');
    if (!current) throw noSuchTrigger(id);
    const values = { ...settingsOf(current), dueAt: sql`now()` };
    await assertLabelFree(tx, current.repositoryKey, values.label, id);
    return only(await tx.update(triggers).set(values).where(isIt).returning());
  });
}

export async function listTriggers(db: Reader, page: PageQuery, grant: Grant | null): Promise<Page<Trigger>> {
  const isReached = await whereMakerReached(db, triggers, grant);
  const { data, nextCursor } = await readPageById(db, triggers, isReached, page, (row) => triggerView(db, row));
  return { data: await Promise.all(data), nextCursor };
}

/** The issues that were waiting are forgotten, so that a later trigger takes them up. */
export function deleteTrigger(db: Database, id: number): Promise<void> {
  return db.transaction(async (tx) => {
    const deleted = await tx.delete(triggers).where(eq(triggers.id, id)).returning({ id: triggers.id });
    if (deleted.length === 0) throw noSuchTrigger(id);
    await tx.delete(labellings).where(and(eq(labellings.triggerId, id), isNotNull(labellings.ticket)));
  });
}

export async function dueTriggerIds(db: Reader): Promise<number[]> {
  return (await db.select({ id: triggers.id }).from(triggers).where(whereDue(triggers))).map(({ id }) => id);
}

export async function recordTriggerError(db: Database, trigger: TriggerRow, reason: string | null): Promise<void> {
  if (reason === (trigger.lastError?.reason ?? null)) return;
  const lastError = reason === null ? null : { at: new Date().toISOString(), reason };
  await db.update(triggers).set({ lastError }).where(eq(triggers.id, trigger.id));
}
