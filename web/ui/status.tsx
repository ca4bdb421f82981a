import type { ReactNode } from 'react';
import type { Agent, Approval, Merge, Task, Team } from '../../client/index.ts';
import { inPageWords } from '../data/words.ts';
import { inWords } from '../format.ts';

/** A colour means the same everywhere. `held` will go on by itself; `attention` waits for a person. */
export type Tone = 'active' | 'held' | 'attention' | 'good' | 'bad' | 'quiet';

type AnyStatus = (Team | Agent | Task | Merge | Approval)['status'];

const TONES: Record<AnyStatus, Tone> = {
  running: 'active',
  in_progress: 'active',
  verifying: 'active',
  waiting: 'held',
  in_review: 'held',
  completed: 'good',
  landed: 'good',
  approved: 'good',
  failed: 'bad',
  stalled: 'bad',
  conflict: 'bad',
  denied: 'bad',
  idle: 'quiet',
  queued: 'quiet',
  pending: 'quiet',
  stopped: 'quiet',
  deleted: 'quiet',
  withdrawn: 'quiet',
};

export interface HasStatus {
  status: AnyStatus;
  reason?: string | null;
  waitingOn?: string | null;
}

export function toneOf({ status, reason, waitingOn }: HasStatus): Tone {
  // A running team has a reason only while it lacks a worker, and a completed one if some work did not arrive.
  if ((status === 'running' || status === 'completed') && reason) return 'attention';
  const cause = waitingOn ?? reason;
  return status === 'waiting' && (cause === 'approval' || cause === 'budget') ? 'attention' : TONES[status];
}

export function Badge({ tone, children }: { tone: Tone; children: ReactNode }): ReactNode {
  return <span className={`badge ${tone}`}>{children}</span>;
}

export function Status({ of }: { of: HasStatus }): ReactNode {
  return <Badge tone={toneOf(of)}>{of.reason === 'paused' ? 'paused' : inWords(of.status)}</Badge>;
}

export function Dot({ of }: { of: HasStatus }): ReactNode {
  return <span className={`dot ${toneOf(of)}`} role="img" aria-label={inWords(of.status)} />;
}

const WAITS = new Map([
  ['approval', 'Waiting for an approval.'],
  ['budget', 'The budget is spent.'],
  ['model', 'Waiting for the model. The team goes on when it answers.'],
  ['timer', 'Waiting for a timer.'],
  ['external', 'Waiting for an external member.'],
  ['paused', 'Paused until it is resumed.'],
]);

export const reasonOf = ({ status, reason }: Pick<Team, 'status' | 'reason'>): string | null =>
  (status === 'waiting' && WAITS.get(reason ?? '')) || (reason && inPageWords(reason));
