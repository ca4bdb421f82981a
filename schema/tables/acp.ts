import { boolean, doublePrecision, integer, primaryKey, text } from 'drizzle-orm/pg-core';
import type { ToolCall } from '../models/transcript.ts';
import { agentReference } from './agents.ts';
import { json, muster, prose } from './columns.ts';

/** Where Muster stands with another vendor's agent. See `workers/drivers/acp/`. */
export const acpSessions = muster.table('acp_sessions', {
  agentId: agentReference().primaryKey(),
  /** The agent's id for its conversation, and the folder that it ran in. Null until it has shown any work. */
  saved: json().$type<{ id: string; cwd: string }>(),
  /** The agent's `contextStart` when this conversation began. Clearing moves that on, which ends it. */
  contextStart: integer().notNull(),
  /** A prompt has been sent, and not answered. */
  isPrompted: boolean().notNull(),
  /** What it has been sent that its saved conversation may lack. */
  unconfirmed: json().$type<string[]>().notNull(),
  /** Calls of Muster's tools that have to wait, and so run once it has ended its turn. */
  deferred: json().$type<ToolCall[]>().notNull(),
  /** The request for permission on which it last parked, until it has heard the answer. */
  awaited: json().$type<ToolCall>(),
  /** How many of a person's answers it has used up. */
  answers: integer().notNull(),
  /** How often its process has ended or fallen silent since its last answer. */
  crashes: integer().notNull(),
  /** How often in a row it has stopped short, and been told to go on, with no call that succeeded in between. */
  nudges: integer().notNull(),
  /** The running total that it last reported. */
  reportedUsd: doublePrecision().notNull(),
});
export type AcpSessionRow = Readonly<typeof acpSessions.$inferSelect>;

/** The files in which the agent keeps its conversation. They are in pieces, since they mostly grow at the end. */
export const acpSessionPieces = muster.table(
  'acp_session_pieces',
  {
    agentId: agentReference(),
    /** Relative to its home folder. */
    path: prose().notNull(),
    position: integer().notNull(),
    base64: text().notNull(),
  },
  (table) => [primaryKey({ columns: [table.agentId, table.path, table.position] })],
);
export type SessionPiece = Omit<typeof acpSessionPieces.$inferSelect, 'agentId'>;
