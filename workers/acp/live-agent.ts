import type { Slot } from '../../workspace/process/command-slots.ts';
import type { Worktree } from '../../workspace/worktree/worktree.ts';
import type { AgentProcess } from './agent-process.ts';
import { Reports } from './reports.ts';
import type { Session } from './session.ts';
import type { SessionFiles } from './session-files.ts';
import type { ToolAccess } from './tool-endpoint.ts';

/** An agent's process in its worktree, with its session open. It lasts for a prompt, and any that follow at once. */
export interface LiveAgent {
  process: AgentProcess;
  session: Session;
  worktree: Worktree;
  sessionFiles: SessionFiles;
  tools: ToolAccess;
  /** Its running total of dollars: the last that it reported, and the last that was counted. */
  usd: { reported: number | null; counted: number };
  prompt: PromptState;
}

/** What is known of the prompt under way, and would be no loss in a crash. */
export interface PromptState {
  reports: Reports;
  /** How often it has begun calls with none under way. As a rule, each time follows a request to its model. */
  rounds: number;
  /** For each text in the session's `unconfirmed`, the round from which its model has certainly read it. */
  readByRound: number[];
  /** How many of the last of those texts came too late to be steered in. */
  unsent: number;
  hasFinishedCall: boolean;
  wasRefused: boolean;
  /** It has said that the turn failed. */
  hasFailed: boolean;
  context: { tokens: number; window: number } | null;
  /** Since when it has had no call under way. */
  thinkingSince: number;
  /** The core that its commands have. */
  slot: Slot | null;
}

export function newPromptState(texts: number): PromptState {
  return {
    reports: new Reports(),
    rounds: 0,
    readByRound: Array<number>(texts).fill(0),
    unsent: 0,
    hasFinishedCall: false,
    wasRefused: false,
    hasFailed: false,
    context: null,
    thinkingSince: performance.now(),
    slot: null,
  };
}

export function releaseSlot(prompt: PromptState): void {
  prompt.slot?.release();
  prompt.slot = null;
}
