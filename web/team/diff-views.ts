// The diffs that a team has: of its branch, of each task, and of each merge.

import type { Approval, Merge } from '../../client/index.ts';
import { FLAG_WORDS } from '../../schema/teams/flag-text.ts';
import { USER } from '../data/members.ts';
import type { TeamLog } from '../data/team-log.ts';

export type LandingApproval = Extract<Approval, { kind: 'landing' }>;

const MERGE = 'merge-';

/** A view is the last part of a diff's address: a task's id, `merge-ID`, or nothing for the branch. */
export const viewOfMerge = (id: string): string => `${MERGE}${id}`;

export const queryOf = (view: string): { task?: string; merge?: string } =>
  view.startsWith(MERGE) ? { merge: view.slice(MERGE.length) } : { task: view || undefined };

/** A sync or a revert has a diff only once it has landed. */
export const hasDiff = ({ status, commit, agent }: Merge): boolean =>
  status === 'landed' ? commit !== null : agent !== USER;

const landings = (log: TeamLog): Merge[] => [...log.merges.values()].filter(({ commit }) => commit !== null);

/** The merges whose changes a view shows. What a task's worker landed after completing it is the task's too. */
export function mergesIn(log: TeamLog, view: string): Merge[] {
  const { task, merge } = queryOf(view);
  if (merge !== undefined) return [log.merges.get(merge) ?? []].flat();
  if (task === undefined) return landings(log);
  const owner = log.members.get(log.tasks.get(task)?.owner ?? '');
  const worker = owner?.role === 'worker' && owner.name;
  return landings(log).filter(({ taskId, agent }) => taskId === task || (taskId === null && agent === worker));
}

/** The request that the change in this view waits for. */
export const approvalIn = (log: TeamLog, view: string): LandingApproval | undefined =>
  log.pendingApprovals.find(
    (approval): approval is LandingApproval =>
      approval.kind === 'landing' && viewOfMerge(approval.request.mergeId) === view,
  );

export function warningsIn(log: TeamLog, view: string): Map<string, string[]> {
  const warnings = new Map<string, string[]>();
  const add = (path: string, words: string): unknown => warnings.set(path, [...(warnings.get(path) ?? []), words]);
  for (const path of approvalIn(log, view)?.request.paths ?? []) add(path, 'protected');
  for (const { flags } of mergesIn(log, view)) for (const { path, kind } of flags) add(path, FLAG_WORDS[kind]);
  return warnings;
}

/** The views that are worth offering, in groups. */
export function listViews(log: TeamLog): { title: string; views: [view: string, label: string][] }[] {
  const landed = landings(log);
  const ofMerge = ({ id, subject, agent }: Merge): [string, string] => [viewOfMerge(id), `${subject} (${agent})`];
  const tasks = [...new Set(landed.flatMap(({ taskId }) => taskId ?? []))].sort((a, b) => Number(a) - Number(b));
  return [
    { title: 'In review', views: [...log.merges.values()].filter(({ status }) => status === 'in_review').map(ofMerge) },
    {
      title: 'By task',
      views: tasks.map((id): [string, string] => [id, `#${id} ${log.tasks.get(id)?.subject ?? '(deleted)'}`]),
    },
    { title: 'Landed with no task', views: landed.filter(({ taskId }) => taskId === null).map(ofMerge) },
  ].filter(({ views }) => views.length > 0);
}
