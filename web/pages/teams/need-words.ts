import type { Need } from '../../../client/index.ts';
import { counted } from '../../../schema/basics/text.ts';
import { moment } from '../../format.ts';

const WORDS: Record<Need['kind'], (need: Need) => string> = {
  approval: ({ count }) => `${counted(count, 'request')} to answer`,
  budget: () => 'Its budget is spent',
  no_worker: () => 'No worker is running',
  outage: ({ since }) => `No answer from the model${since ? ` since ${moment(since)}` : ''}`,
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

/** The team's view in which a person deals with it. The rest is on the overview. */
export const VIEW_OF_NEED: Partial<Record<Need['kind'], string>> = {
  failed_task: 'tasks',
  failed_agent: 'agents',
  review: 'report',
};

/** Those for a person come first. A failed task or agent already says why a team is stuck. */
export function needsToShow(needs: Need[]): Need[] {
  const hasFailure = needs.some(({ kind }) => kind === 'failed_task' || kind === 'failed_agent');
  const told = needs.filter(({ kind }) => kind !== 'stalled' || !hasFailure);
  return told.sort((a, b) => Number(b.needsPerson) - Number(a.needsPerson));
}

export const wordsFor = (need: Need): string => WORDS[need.kind](need);
