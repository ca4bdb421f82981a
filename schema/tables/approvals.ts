import { index, text } from 'drizzle-orm/pg-core';
import { ApprovalContent, type ApprovalStatus } from '../teams/approval.ts';
import { bigNumber, json, jsonOf, muster, prose, time } from './columns.ts';
import { teamReference } from './teams.ts';

export const approvals = muster.table(
  'approvals',
  {
    id: bigNumber().primaryKey().generatedByDefaultAsIdentity(),
    teamId: teamReference(),
    agent: text().notNull(),
    /** The call that is parked on it. */
    call: text().notNull(),
    kind: text().$type<ApprovalContent['kind']>().notNull(),
    content: jsonOf(ApprovalContent).notNull(),
    reviewer: text().notNull(),
    status: text().$type<ApprovalStatus>().notNull(),
    feedback: prose(),
    answers: json().$type<Record<string, string>>(),
    answeredBy: text(),
    createdAt: time().notNull(),
    answeredAt: time(),
  },
  (table) => [
    index().on(table.teamId, table.id),
    index().on(table.teamId, table.status),
    index().on(table.teamId, table.agent),
  ],
);
export type ApprovalRow = typeof approvals.$inferSelect;
