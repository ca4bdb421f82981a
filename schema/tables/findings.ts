import { index, integer, text } from 'drizzle-orm/pg-core';
import type { Finding } from '../finding.ts';
import { bigNumber, json, muster, time } from './columns.ts';
import { teamReference } from './teams.ts';

export const findings = muster.table(
  'findings',
  {
    id: bigNumber().primaryKey().generatedByDefaultAsIdentity(),
    teamId: teamReference(),
    agent: text().notNull(),
    taskId: integer(),
    content: json().$type<Omit<Finding, 'id' | 'agent' | 'taskId' | 'createdAt'>>().notNull(),
    createdAt: time().notNull(),
  },
  (table) => [index().on(table.teamId, table.id)],
);
export type FindingRow = typeof findings.$inferSelect;
