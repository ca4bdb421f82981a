import { integer, primaryKey, text } from 'drizzle-orm/pg-core';
import { Usage } from '../basics/usage.ts';
import type { MissCause, RequestSettings } from '../models/context.ts';
import { agentReference } from './agents.ts';
import { json, jsonOf, muster } from './columns.ts';

/** What it takes to rebuild the request of each step from the transcript. */
export const steps = muster.table(
  'steps',
  {
    agentId: agentReference(),
    step: integer().notNull(),
    preamble: text().notNull(),
    /** The request held the turns after `contextStart`, up to `lastTurn`. */
    contextStart: integer().notNull(),
    lastTurn: integer().notNull(),
    settings: json().$type<RequestSettings>().notNull(),
    usage: jsonOf(Usage).notNull(),
    miss: text().$type<MissCause>(),
  },
  (table) => [primaryKey({ columns: [table.agentId, table.step] })],
);
export type StepRow = typeof steps.$inferSelect;

/** Prompts, and mail from the user, as an agent read them. They outlast a compaction word for word. */
export const briefs = muster.table(
  'briefs',
  { agentId: agentReference(), position: integer().notNull(), texts: json().$type<string[]>().notNull() },
  (table) => [primaryKey({ columns: [table.agentId, table.position] })],
);
