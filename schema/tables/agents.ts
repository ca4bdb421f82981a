import { sql } from 'drizzle-orm';
import { boolean, index, integer, primaryKey, text, unique, uuid } from 'drizzle-orm/pg-core';
import type { AgentRole, AgentStatus, Failure, WaitingOn } from '../agents/agent.ts';
import type { Notice, NoticeOf } from '../agents/notice.ts';
import type { Refusal } from '../agents/unsaved.ts';
import type { JsonObject, PermissionMode } from '../basics/fields.ts';
import type { Spending } from '../basics/usage.ts';
import type { Compaction, LastStep, Streak } from '../models/context.ts';
import type { Block, Preamble, Role } from '../models/transcript.ts';
import type { Effort } from '../project/agent-file.ts';
import type { HookState } from '../project/hook.ts';
import type { Restrictions } from '../project/tool-rule.ts';
import type { Base, SideWorktree, Snapshot } from '../teams/files.ts';
import { bigNumber, json, muster, prose, time } from './columns.ts';
import { teamReference } from './teams.ts';

/** What the loop remembers between model calls that went wrong. A whole reply clears it. */
export interface ReplyTrouble {
  attempts?: number;
  maxTokens?: number;
  /** A reply was cut at a limit that the budget had lowered, so a lower one is not worth paying for. */
  leastTokens?: number;
  cutText?: string;
  cuts?: number;
  nudged?: boolean;
  pauses?: number;
  /** The small model's reply so far to the tool call with this key, which the API has paused. */
  pausedAside?: { call: string; content: Block[]; pauses: number };
}

/** How often each guard against a forgetful or looping model has been touched. */
export interface Strikes {
  wakeUps?: number;
  exchanges?: number;
  /** It has sent mail since it last got some. */
  hasWritten?: boolean;
  /** The team's `progress` when `wakeUps` and `exchanges` began to count. */
  progress?: number;
  /** Since it last woke, it has done something that can lead to its being woken again. */
  hasStirred?: boolean;
  /** How often it has reopened each task. */
  retries?: Record<number, number>;
  landings?: number;
  outputs?: number;
  remindedOfTask?: number;
  /** What git would not take at its latest checkpoint. */
  refused?: Refusal[];
  remindedOfRefused?: boolean;
  /** What its conversation ended in when it was last compacted. */
  streak?: Streak;
  workerDeaths?: number;
  /** The length of its transcript at the last of them. */
  entriesAtDeath?: number;
  faults?: number;
}

export const agents = muster.table(
  'agents',
  {
    id: bigNumber().primaryKey().generatedByDefaultAsIdentity(),
    teamId: teamReference(),
    name: text().notNull(),
    type: prose().notNull(),
    /** The version of its type's file that it was made from. Null for a built-in type. */
    fileId: bigNumber(),
    role: text().$type<AgentRole>().notNull(),
    description: prose(),
    parent: text(),
    /** The parent's call that started or last resumed it. Running that call again finds it here. */
    parentCall: text(),
    parentToolUseId: prose(),
    /** Its parent is parked on that call, and gets the answer as the call's result and not as mail. */
    foreground: boolean().notNull().default(false),
    depth: integer().notNull().default(0),
    readOnly: boolean().notNull(),
    model: prose(),
    effort: text().$type<Effort>(),
    /** Null follows the team's setting. */
    permissionMode: text().$type<PermissionMode>(),
    /** What an approved plan returns it to. */
    modeBeforePlan: text().$type<PermissionMode>(),
    restrictions: json().$type<Restrictions>().notNull(),
    maxTurns: integer(),
    outputSchema: json().$type<JsonObject>(),

    status: text().$type<AgentStatus>().notNull(),
    waitingOn: text().$type<WaitingOn>(),
    waitingFor: prose(),
    wakeAt: time(),
    queuedAt: time(),
    /** The id of the job that was added for it, until a worker takes that job. */
    job: uuid(),
    worker: uuid(),
    fence: integer().notNull().default(0),
    /** Counts the commits of `underLeaseQuickly`, which can so tell whether one went through. */
    quickCommits: integer().notNull().default(0),
    /** The worker that last had its worktree. */
    home: uuid(),
    /** A background command ties it to `home`, until that command's files are checkpointed. */
    pinned: boolean().notNull().default(false),

    preamble: text(),
    entries: integer().notNull().default(0),
    turnIndex: integer().notNull().default(0),
    lastRole: text().$type<Role>(),
    /** Requests hold only the turns after this one. Compacting and clearing move it. */
    contextStart: integer().notNull().default(0),
    /** How many blocks at the start of those turns its siblings have too. */
    sharedBlocks: integer().notNull().default(0),
    lastStep: json().$type<LastStep>(),
    /** Due before its next step. */
    compaction: json().$type<Compaction>(),
    compactions: integer().notNull().default(0),
    /** What its restarted conversation has yet to be told of the old one. */
    handover: json().$type<string[]>(),
    startedCall: text(),
    /** Null once that call has its result. */
    callStartedAt: time(),
    /** The model has ended its turn, and what follows from that is not done yet. */
    concluding: boolean().notNull().default(false),
    notices: json().$type<Notice[]>().notNull(),
    /** The instruction files and skills that its conversation holds. Each is shown once, until this is emptied. */
    shown: json()
      .$type<string[]>()
      .notNull()
      .$defaultFn(() => []),
    replyTrouble: json().$type<ReplyTrouble>().notNull(),
    strikes: json().$type<Strikes>().notNull(),
    hookState: json()
      .$type<HookState>()
      .notNull()
      .$defaultFn(() => ({})),
    /** False when its inbox is known to be empty, which spares each step a query. */
    mayHaveMail: boolean().notNull().default(false),
    /** It has mail, but the guard against fruitless wake-ups keeps it asleep. */
    held: boolean().notNull().default(false),
    shutdownAt: time(),
    shutdownAgreed: boolean().notNull().default(false),

    taskId: integer(),
    /** The task that it was woken for and has not yet taken or left. */
    offer: integer(),
    /** Tasks that it has turned down or handed back, and is not woken for again. */
    offered: json().$type<number[]>().notNull(),

    base: json().$type<Base>().notNull(),
    checkpoint: json().$type<Snapshot>().notNull(),
    /** Its files are due to be merged with the team's head; with `force`, even if that leaves conflicts. */
    refresh: text().$type<'try' | 'force'>(),
    /** A subagent of it has completed with changes that are not in its files yet. */
    incoming: boolean().notNull().default(false),
    conflicts: json().$type<string[]>().notNull(),
    handoverConflict: json().$type<NoticeOf<'handover-conflict'>>(),
    /** The files of its last turn that were merged into its parent's, as a list in words. */
    mergedFiles: prose(),
    sideWorktree: json().$type<SideWorktree>(),
    /** Refs that it has been told of, which its repository must have wherever it is rebuilt. */
    refs: json().$type<Record<string, string>>().notNull(),

    result: prose(),
    structuredOutput: json(),
    hasAnswered: boolean().notNull().default(false),
    error: prose(),
    errorCode: text().$type<Failure['code']>(),
    turns: integer().notNull().default(0),
    spending: json().$type<Spending>().notNull(),
    /** The worst that its call under way can cost. Only a team with a budget reserves. */
    reservation: json().$type<{ model: string; nanoUsd: number }>(),
    /** The nanodollars for the call that it last waited for budget to make: with its usual output limit, and the lowest. */
    wants: json().$type<{ full: number; least: number }>(),
    createdAt: time().notNull(),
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
export type AgentRow = typeof agents.$inferSelect;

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
