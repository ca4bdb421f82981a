import type { JsonObject } from '../basics/fields.ts';

/**
 * Something that an agent must be told at its next step. The store records the facts and `prompts/reminders`
 * has the words. Notices wait in the database, so a kind or a field may be added but never renamed.
 */
export type Notice =
  | { kind: 'prompt'; text: string }
  | { kind: 'assignment'; taskId: number; subject: string; description: string }
  | { kind: 'blocker-result'; taskId: number; subject: string; result: string }
  | { kind: 'task-ready'; taskId: number; subject: string; description: string }
  | { kind: 'task-output'; taskId: number; schema: JsonObject }
  | { kind: 'task-still-open'; taskId: number }
  | { kind: 'task-withdrawn'; taskId: number; commit: string }
  | { kind: 'task-moved'; taskId: number; status: string }
  | { kind: 'task-reworded'; taskId: number; subject: string; description: string }
  | { kind: 'task-reopened'; taskId: number }
  | { kind: 'earlier-attempt'; taskId: number; agent: string; reason: string }
  | { kind: 'earlier-mail'; from: string; to: string; content: string }
  | { kind: 'earlier-work'; refs: string }
  | { kind: 'work-restored'; ref: string; files: string }
  | { kind: 'tasks-unfinished'; tasks: string }
  | { kind: 'output-schema'; schema: JsonObject }
  | { kind: 'output-invalid'; problem: string }
  | { kind: 'landing-conflict'; files: string }
  | { kind: 'landing-failed'; output: string }
  | { kind: 'landing-refused'; reason: string }
  | { kind: 'landing-reviewed'; review: string }
  | { kind: 'landing-note'; subject: string; by: string; feedback: string }
  | { kind: 'base-red'; output: string }
  | { kind: 'base-unchecked'; output: string }
  | { kind: 'base-green' }
  | { kind: 'verify'; command: string }
  | { kind: 'branch-broken' }
  | { kind: 'branch-red'; output: string }
  | { kind: 'branch-still-red'; output: string }
  | { kind: 'sync-failed'; output: string }
  | { kind: 'mend-merge'; subject: string; ref: string }
  | { kind: 'mend-rewrite'; ref: string }
  | { kind: 'mend-revert'; taskId: number; commits: string }
  | { kind: 'mend-conflicts'; files: string }
  | { kind: 'mend-failures'; output: string }
  | { kind: 'mend-as-lead' }
  | { kind: 'mend-withdrawn'; subject: string; reason: string }
  | { kind: 'task-reverted'; taskId: number }
  | { kind: 'conflict-markers'; files: string }
  | { kind: 'refresh-postponed'; files: string }
  | { kind: 'handover-conflict'; agent: string; files: string; ref: string }
  | { kind: 'handover-merged'; agent: string; files: string }
  | { kind: 'commands-running'; commands: string }
  | { kind: 'instructions'; file: string; when: string; text: string }
  | { kind: 'skill'; name: string; notes: string; text: string }
  | { kind: 'appended-prompt'; text: string }
  | { kind: 'appended-prompt-withdrawn' }
  | { kind: 'style-default' }
  | { kind: 'style-explanatory' }
  | { kind: 'style-learning' }
  | { kind: 'style-custom'; name: string; text: string }
  | { kind: 'files-refused'; files: string }
  | { kind: 'files-left-out'; files: string }
  | { kind: 'worktree-restored' }
  | { kind: 'side-worktree-open'; name: string }
  | { kind: 'side-worktree-closed'; name: string; ref: string }
  | { kind: 'setup-failed'; output: string }
  | { kind: 'setup-repeated'; reason: string }
  | { kind: 'set-aside-kept'; names: string }
  | { kind: 'revived'; error: string; shelves: string }
  | { kind: 'plan-mode' }
  | { kind: 'plan-mode-subagent' }
  | { kind: 'plan-approved'; by: string; feedback: string; mode: string }
  | { kind: 'plan-rejected'; by: string; feedback: string }
  | { kind: 'question-open' }
  | { kind: 'question-note'; by: string; feedback: string }
  | { kind: 'question-declined'; feedback: string }
  | { kind: 'call-denied'; tool: string; reason: string }
  | { kind: 'call-refused'; by: string }
  | { kind: 'call-refused-with-advice'; by: string; feedback: string }
  | { kind: 'mcp-servers'; servers: string }
  | { kind: 'hook-blocked'; event: string; reason: string }
  | { kind: 'hook-context'; event: string; text: string }
  | { kind: 'hook-feedback'; tool: string; text: string }
  | { kind: 'hook-not-done'; event: string; reason: string }
  | { kind: 'summarize'; words: number }
  | { kind: 'summary'; summary: string }
  | { kind: 'unread-results'; results: string }
  | { kind: 'briefs-begin' }
  | { kind: 'briefs-end' }
  | { kind: 'recap'; members: string; tasks: string; pending: string }
  | { kind: 'reply-empty' }
  | { kind: 'reply-cut' }
  | { kind: 'call-cut' }
  | { kind: 'call-interrupted' }
  | { kind: 'call-repeated' }
  | { kind: 'call-unfinished' }
  | { kind: 'call-deferred' }
  | { kind: 'turn-unfinished' }
  | { kind: 'turn-interrupted'; calls: string }
  | { kind: 'permission-refused'; call: string; reason: string }
  | { kind: 'permission-note'; call: string; by: string; feedback: string }
  | { kind: 'permission-granted'; call: string }
  | { kind: 'call-outcome'; call: string; outcome: string };

export type NoticeOf<Kind extends Notice['kind']> = Extract<Notice, { kind: Kind }>;
