import { index, integer, text } from 'drizzle-orm/pg-core';
import { Finding } from '../teams/finding.ts';
import { bigNumber, jsonOf, muster, time } from './columns.ts';
import { teamReference } from './teams.ts';

export const findings = muster.table(
  'findings',
  {
    id: bigNumber().primaryKey().generatedByDefaultAsIdentity(),
    teamId: teamReference(),
    agent: text().notNull(),
    taskId: integer(),
    content: jsonOf(Finding.omit({ id: true, agent: true, taskId: true, createdAt: true })).notNull(),
    createdAt: time().notNull(),
  },
  (table) => [index().on(table.teamId, table.id)],
);
export type FindingRow = typeof findings.$inferSelect;
