import { boolean, index, text } from 'drizzle-orm/pg-core';
import type { AgentProfile, FolderSource } from '../project/agent-file.ts';
import { bigNumber, json, muster, prose } from './columns.ts';
import { teamReference } from './teams.ts';

/** Every version of an agent file that a team has had, since agents and tasks outlive the file. */
export const agentFiles = muster.table(
  'agent_files',
  {
    id: bigNumber().primaryKey().generatedByDefaultAsIdentity(),
    teamId: teamReference(),
    source: text().$type<FolderSource>().notNull(),
    /** The type's name in lower case. */
    key: text().notNull(),
    hash: text().notNull(),
    current: boolean().notNull(),
    profile: json().$type<AgentProfile>().notNull(),
    prompt: prose().notNull(),
  },
  (table) => [index().on(table.teamId, table.key)],
);
