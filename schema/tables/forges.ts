import { boolean, doublePrecision, index, integer, primaryKey, text, unique } from 'drizzle-orm/pg-core';
import type { ForgeRepository } from '../teams/forge.ts';
import { Person } from '../teams/person.ts';
import type { Ticket } from '../teams/pull-request.ts';
import { Incident } from '../teams/schedule.ts';
import { CreateTeam } from '../teams/team-settings.ts';
import { bigNumber, claimColumns, json, jsonOf, muster, prose, time } from './columns.ts';
import { teamReference } from './teams.ts';

/** A repository that servers take turns to poll. */
const pollingColumns = () => ({
  id: bigNumber().primaryKey().generatedByDefaultAsIdentity(),
  ...claimColumns(),
  repository: json().$type<ForgeRepository>().notNull(),
  /** The same for any spelling of the repository's name. */
  repositoryKey: text().notNull(),
  /** Null when there is nothing left to watch. */
  dueAt: time(),
});

/** Ties a team to its issue, its pull request, or both. */
export const forgeLinks = muster.table(
  'forge_links',
  {
    ...pollingColumns(),
    teamId: teamReference(),
    /** Not a reference: teams outlive their trigger. */
    triggerId: bigNumber(),
    /** The issue that it speaks on, until a later team takes that over. */
    issue: integer(),
    ticket: json().$type<Pick<Ticket, 'title' | 'labels'>>(),
    /** The branch that its pull request is to be opened against. */
    base: text(),
    /** Pull requests up to this number were merged or closed before it was asked for a new one. */
    lastEnded: integer().notNull().default(0),
    /** Its pull request has been described as finished. From then on its draft state is left to people. */
    isPresented: boolean().notNull().default(false),
  },
  (table) => [
    unique().on(table.teamId),
    index().on(table.dueAt),
    index().on(table.repositoryKey, table.issue),
    index().on(table.triggerId),
  ],
);
export type ForgeLinkRow = typeof forgeLinks.$inferSelect;

/** The comments, reviews, checks and commits that a team has dealt with, by the forge's ids. */
export const forgeInputs = muster.table('forge_inputs', { teamId: teamReference(), key: text().notNull() }, (table) => [
  primaryKey({ columns: [table.teamId, table.key] }),
]);

/** Work that came from a pull request, and the reply that it is owed. */
export const followUps = muster.table(
  'follow_ups',
  {
    id: bigNumber().primaryKey().generatedByDefaultAsIdentity(),
    teamId: teamReference(),
    kind: text().$type<'comment' | 'review' | 'checks'>().notNull(),
    url: text(),
    /** Null when it went to the lead. */
    taskId: integer(),
    /** Why it did not become work. */
    refusal: prose(),
    isAnswered: boolean().notNull(),
    createdAt: time().notNull(),
  },
  (table) => [index().on(table.teamId, table.id)],
);
export type FollowUpRow = typeof followUps.$inferSelect;

export interface TriggerSpending {
  /** How much of each team's cost is in `recent` already, or was before. */
  counted: Record<string, number>;
  recent: { at: number; nanoUsd: number }[];
}

export const triggers = muster.table('triggers', {
  ...pollingColumns(),
  label: prose().notNull(),
  team: jsonOf(CreateTeam).notNull(),
  createdBy: jsonOf(Person),
  maxTeams: integer().notNull(),
  maxDailyBudgetUsd: doublePrecision(),
  spending: json().$type<TriggerSpending>().notNull(),
  lastError: jsonOf(Incident),
  createdAt: time().notNull(),
});
export type TriggerRow = typeof triggers.$inferSelect;

/** Each time that an issue was labelled. It outlives the trigger and the team, so that a new trigger repeats nothing. */
export const labellings = muster.table(
  'labellings',
  {
    repositoryKey: text().notNull(),
    /** The forge's. */
    id: text().notNull(),
    triggerId: bigNumber().notNull(),
    issue: integer().notNull(),
    labelledAt: time().notNull(),
    /** Set while it waits for a team. */
    ticket: json().$type<Ticket>(),
    /** What the issue has been told of that wait. */
    said: prose(),
  },
  (table) => [primaryKey({ columns: [table.repositoryKey, table.id] }), index().on(table.triggerId)],
);
export type LabellingRow = typeof labellings.$inferSelect;
