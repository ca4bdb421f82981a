import { boolean, index, text } from 'drizzle-orm/pg-core';
import type { CheckOutcome, CheckResult } from '../teams/check.ts';
import { bigNumber, json, muster, prose, time } from './columns.ts';
import { teamReference } from './teams.ts';

export const checks = muster.table(
  'checks',
  {
    id: bigNumber().primaryKey().generatedByDefaultAsIdentity(),
    teamId: teamReference(),
    commit: text().notNull(),
    outcome: text().$type<CheckOutcome>().notNull(),
    step: text().$type<CheckResult['step']>().notNull(),
    command: prose().notNull(),
    fresh: boolean().notNull(),
    reason: prose().notNull(),
    failures: prose().notNull(),
    output: prose().notNull(),
    createdAt: time().notNull(),
  },
  (table) => [index().on(table.teamId)],
);

/** Base checks that later teams can take over. They belong to no team, and so outlive the one that ran them. */
export const baseVerdicts = muster.table('base_verdicts', {
  /** A hash of the repository, the commit and the settings. */
  key: text().primaryKey(),
  result: json().$type<CheckResult>().notNull(),
  createdAt: time().notNull(),
});
