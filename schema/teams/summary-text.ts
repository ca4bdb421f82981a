// The list of teams in words, for the dashboard and the CLI. Apart from the schema, so that the bundle needs no zod.

import { counted } from '../basics/text.ts';
import type { Need, TeamState, TeamSummary } from './summary.ts';

/** In the order in which they are listed. */
export const STATES: Record<TeamState, string> = {
  attention: 'Needs attention',
  working: 'At work',
  held: 'On hold',
  resting: 'At rest',
};

/** Within a state, the lowest first. Agents that wait for an answer lose time, and a pull request keeps. */
export function rankOf({ state, needs }: TeamSummary): number {
  const kind = state === 'attention' && needs.find(({ needsPerson }) => needsPerson)?.kind;
  return kind === 'approval' ? 0 : kind === 'review' ? 2 : 1;
}

type FormatTime = (at: string) => string;

const WORDS: Record<Need['kind'], (need: Need, moment: FormatTime) => string> = {
  approval: ({ count }) => `${counted(count, 'request')} to answer`,
  budget: () => 'Its budget is spent',
  no_worker: () => 'No worker is running',
  outage: ({ since }, moment) => `No answer from the model${since ? ` since ${moment(since)}` : ''}`,
  red_base: () => 'The checks do not pass on its base',
  failed: () => 'It failed',
  failed_task: ({ count }) => `${counted(count, 'task')} failed`,
  failed_agent: ({ count }) => `${counted(count, 'agent')} failed`,
  stalled: () => 'It is stuck',
  out_of_time: () => 'It was stopped at its deadline',
  unpublished: () => 'Its work could not be published',
  unpushed: () => 'Its work has not been pushed',
  lost_work: () => 'Some work did not land',
  forge: () => 'Trouble with its issue or pull request',
  red_ci: ({ detail }) => `CI fails (${detail})`,
  review: () => 'Pull request to review',
  paused: () => 'Paused until it is resumed',
  external: () => 'Waiting for an external member',
  timer: () => 'Waiting for a timer',
};

/** Those for a person come first. A failed task or agent already says why a team is stuck. */
function needsToShow(needs: Need[]): Need[] {
  const hasFailure = needs.some(({ kind }) => kind === 'failed_task' || kind === 'failed_agent');
  const told = needs.filter(({ kind }) => kind !== 'stalled' || !hasFailure);
  return told.sort((a, b) => Number(b.needsPerson) - Number(a.needsPerson));
}

export interface NeedsInWords {
  /** The most pressing. */
  first: Need;
  words: string;
  /** What the server says of the first, if that adds to the words. */
  detail: string | null;
}

/** Null for a team that needs nothing. */
export function describeNeeds(all: Need[], moment: FormatTime): NeedsInWords | null {
  const needs = needsToShow(all);
  const [first] = needs;
  if (!first) return null;
  const words = needs.map((need) => WORDS[need.kind](need, moment)).join(' · ');
  return { first, words, detail: first.kind === 'no_worker' || first.kind === 'red_ci' ? null : first.detail };
}
