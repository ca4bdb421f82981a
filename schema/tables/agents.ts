import { sql } from 'drizzle-orm';
import { boolean, index, integer, primaryKey, text, unique, uuid } from 'drizzle-orm/pg-core';
import type { Block, Preamble, Role } from '../models/transcript.ts';
import * as columns from './agent-columns.ts';
import { bigNumber, json, muster, prose } from './columns.ts';
import { teamReference } from './teams.ts';

export const agents = muster.table(
  'agents',
  {
    ...columns.identity,
    ...columns.rights,
    ...columns.scheduling,
    ...columns.conversation,
    ...columns.mail,
    ...columns.tasks,
    ...columns.guards,
    ...columns.files,
    ...columns.outcome,
    ...columns.spending,
  },
  (table) => [
    unique().on(table.teamId, table.name),
    index().on(table.teamId, table.id),
    index().on(table.teamId, table.status, table.queuedAt),
    index().on(table.teamId, table.parent),
    index().on(table.worker).where(sql`worker is not null`),
    index().on(table.job).where(sql`job is not null`),
    index().on(table.wakeAt).where(sql`wake_at is not null`),
    index().on(table.shutdownAt).where(sql`shutdown_at is not null`),
    index().on(table.home).where(sql`pinned`),
    index('agents_held_index').on(table.teamId).where(sql`held`),
  ],
);
export type AgentRow = Readonly<typeof agents.$inferSelect>;

export const agentReference = () =>
  bigNumber()
    .notNull()
    .references(() => agents.id, { onDelete: 'cascade' });

/** Append-only. Neighbouring entries of one role share a `turnIndex`, and are one turn to the model. */
export const transcriptEntries = muster.table(
  'transcript_entries',
  {
    agentId: agentReference(),
    turnIndex: integer().notNull(),
    position: integer().notNull(),
    role: text().$type<Role>().notNull(),
    content: json().$type<Block[]>().notNull(),
  },
  (table) => [primaryKey({ columns: [table.agentId, table.turnIndex, table.position] })],
);

export const preambles = muster.table('preambles', {
  hash: text().primaryKey(),
  content: json().$type<Preamble>().notNull(),
});

/** Background commands. */
export const commands = muster.table(
  'commands',
  {
    agentId: agentReference(),
    name: text().notNull(),
    teamId: teamReference(),
    command: prose().notNull(),
    worker: uuid().notNull(),
    running: boolean().notNull(),
    /** Its agent has been told that ending the turn again stops it. */
    reminded: boolean().notNull().default(false),
    report: prose(),
  },
  (table) => [primaryKey({ columns: [table.agentId, table.name] }), index().on(table.teamId, table.running)],
);
export type CommandRow = typeof commands.$inferSelect;
