import { sql } from 'drizzle-orm';
import { boolean, index, integer, primaryKey, text, uuid } from 'drizzle-orm/pg-core';
import type { EventType } from '../api/events.ts';
import type { Spending } from '../basics/usage.ts';
import { McpServers } from '../project/mcp-server.ts';
import type { RepoRules } from '../project/tool-rule.ts';
import type { CheckSummary } from '../teams/check.ts';
import type { Snapshot, Source } from '../teams/files.ts';
import { Person, PersonLimits } from '../teams/person.ts';
import type { ForgeState } from '../teams/pull-request.ts';
import { type StalledOn, TeamOrigin, type TeamStatus, TeamWarning } from '../teams/team.ts';
import { TeamSettings } from '../teams/team-settings.ts';
import { bigNumber, json, jsonOf, muster, prose, time } from './columns.ts';

export interface Verdict {
  commit: string;
  passed: boolean;
  output: string;
  /** Format 1 did not record this, and so cannot show that the run started from nothing. */
  check?: CheckSummary;
  leadTold?: boolean;
}

export interface BaseCheck {
  /** A run is in the merge queue. */
  isDue: boolean;
  last: CheckSummary | null;
}

/** The values of `env` and `setupEnv` that the base's files contain, and that are therefore no secrets. */
export interface PublicValues {
  /** A hash of all the values that were looked for. */
  searched: string;
  found: string[];
}

export interface PublishState {
  /** The last tip of the remote's branch that the team has pushed or taken in. */
  pushedHead: string | null;
  failures: number;
  /** The last one that someone else pushed, and the revision with which it landed. */
  takenIn?: { commit: string; revision: number };
  /** The revision at which a person asked for a push even of `pushedHead`, until that has succeeded. */
  pushAgainAt?: number;
}

export interface Dismissal {
  at: string;
  /** The keys of the needs that the team had then, and has had ever since. */
  seen: string[];
}

export const teams = muster.table(
  'teams',
  {
    id: uuid().primaryKey(),
    position: bigNumber().generatedByDefaultAsIdentity().unique(),
    name: text().notNull().unique(),
    goal: prose(),
    settings: jsonOf(TeamSettings).notNull(),
    env: json().$type<Record<string, string>>().notNull(),
    setupEnv: json().$type<Record<string, string>>().notNull().default(sql`'{}'`),
    publicValues: json().$type<PublicValues>(),
    mcpServers: jsonOf(McpServers).notNull(),
    /** Both are null for a team of the admin's. The limits are those of the token that made it, or last changed it. */
    createdBy: jsonOf(Person),
    limits: jsonOf(PersonLimits),
    origin: jsonOf(TeamOrigin),

    status: text().$type<TeamStatus>().notNull(),
    reason: prose(),
    stalledOn: text().$type<StalledOn>(),
    hasWork: boolean().notNull().default(false),
    paused: boolean().notNull().default(false),
    ended: text().$type<'failed' | 'stopped'>(),
    /** Why the team ended, or a failure that no agent was left to hear of. */
    trouble: prose(),
    /** Counts changes to files and tasks, and outside input. Guards compare it with what it was. */
    progress: bigNumber().notNull().default(0),
    /** False when none of its agents is `held`, which spares each change of files a query. */
    mayHoldAgents: boolean().notNull().default(false),
    leadRemindedAt: bigNumber(),
    warnings: jsonOf(TeamWarning.array()),
    dismissal: json().$type<Dismissal>(),

    source: json().$type<Source>().notNull(),
    /** From the source, never from what agents have landed. */
    repoRules: json().$type<RepoRules>().notNull(),
    hub: text().notNull(),
    base: text().notNull(),
    head: json().$type<Snapshot>().notNull(),
    /** The last verdict of `verify` on a head of this team. */
    verdict: json().$type<Verdict>(),
    /** How the checks went before any change had to pass them. Null with no `verify`. */
    baseCheck: json().$type<BaseCheck>(),
    /** `verify` has passed once, so from now on nothing red lands. */
    wasGreen: boolean().notNull().default(false),
    /** How often the lead has been handed a red head since someone outside last acted. */
    redHeads: integer().notNull().default(0),
    /** False when none of its agents has a place in line, which spares each change of an agent's status a query. */
    mayHavePlaces: boolean().notNull().default(false),
    /** Spares each change of a task or an agent a query for `mends`. */
    hasMends: boolean().notNull().default(false),
    mergeWorker: uuid(),
    mergeFence: integer().notNull().default(0),

    /** Git refs are copies of this row and of the shelves. They are up to date when the two revisions agree. */
    revision: integer().notNull().default(0),
    publishedRevision: integer().notNull().default(0),
    publishedHead: text(),
    publishError: prose(),
    /** Null until the team is first published by a release that tells a push from the local branch. */
    publishState: json().$type<PublishState>(),
    /** When publishing that has failed is tried again. */
    publishRetryAt: time(),
    /** Null for a team with neither an issue nor a pull request. */
    forge: json().$type<ForgeState>(),

    /** The `deadline` of its settings, until that has been acted on. */
    stopAt: time(),
    result: prose(),
    structuredOutput: json(),
    turns: integer().notNull().default(0),
    spending: json().$type<Record<string, Spending>>().notNull(),
    /** The sum of its agents' reservations, in nanodollars. */
    reserved: bigNumber().notNull().default(0),
    spawned: integer().notNull().default(0),
    lastTaskId: integer().notNull().default(0),
    lastSeq: bigNumber().notNull().default(0),
    createdAt: time().notNull().defaultNow(),
    updatedAt: time().notNull().defaultNow(),
  },
  (table) => [index().on(table.status), index().on(table.hub), index().on(table.stopAt)],
);
export type TeamRow = Readonly<typeof teams.$inferSelect>;

export const teamReference = () =>
  uuid()
    .notNull()
    .references(() => teams.id, { onDelete: 'cascade' });

export const events = muster.table(
  'events',
  {
    teamId: teamReference(),
    seq: bigNumber().notNull(),
    type: text().$type<EventType>().notNull(),
    agent: text(),
    data: json().notNull(),
    at: time().notNull(),
  },
  (table) => [primaryKey({ columns: [table.teamId, table.seq] })],
);

export const includedFiles = muster.table(
  'included_files',
  { teamId: teamReference(), path: text().notNull(), mode: integer().notNull(), base64: text().notNull() },
  (table) => [primaryKey({ columns: [table.teamId, table.path] })],
);

export const idempotencyKeys = muster.table(
  'idempotency_keys',
  {
    key: text().primaryKey(),
    teamId: uuid().references(() => teams.id, { onDelete: 'cascade' }),
    fingerprint: text().notNull(),
    response: json(),
    createdAt: time().notNull().defaultNow(),
  },
  (table) => [index().on(table.createdAt), index().on(table.teamId)],
);
