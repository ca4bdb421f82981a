import { index, integer, primaryKey, text } from 'drizzle-orm/pg-core';
import type { Note, WorkflowMeta } from '../agents/workflow.ts';
import { agentReference } from './agents.ts';
import { json, muster, prose } from './columns.ts';
import { teamReference } from './teams.ts';

/** What a workflow has beyond its row in `agents`, which holds its status, lease, files and result. */
export const workflows = muster.table(
  'workflows',
  {
    agentId: agentReference().primaryKey(),
    teamId: teamReference(),
    /** As JSON, since every replay must get exactly the same text. */
    program: json().$type<{ script: string; args?: unknown }>().notNull(),
    /** Null until its script has first run. */
    meta: json().$type<WorkflowMeta>(),
    notes: json().$type<Note[]>().notNull(),
  },
  (table) => [index().on(table.teamId, table.agentId)],
);
export type WorkflowRow = typeof workflows.$inferSelect;

/** The journal that a script is replayed against: one row for each `agent()`. */
export const workflowCalls = muster.table(
  'workflow_calls',
  {
    workflowId: agentReference(),
    position: integer().notNull(),
    /** Of its arguments, so that a replay which takes another path is noticed. */
    digest: text().notNull(),
    label: prose(),
    phase: prose(),
    agent: text(),
    /** Its place in the order in which the script gets its answers. Null while its agent works. */
    turn: integer(),
    /** What the script gets, as JSON. */
    answer: text(),
    error: prose(),
  },
  (table) => [primaryKey({ columns: [table.workflowId, table.position] })],
);
export type WorkflowCallRow = typeof workflowCalls.$inferSelect;
