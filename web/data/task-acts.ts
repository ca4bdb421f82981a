// What a person can do about a task, and who should have it.

import type { Merge, Task, Team } from '../../client/index.ts';
import { roleOf } from '../../schema/agents/roles.ts';
import { ACP_PREFIX, USER } from './members.ts';
import type { Member, TeamLog } from './team-log.ts';

export type TaskAct = 'answer' | 'retry' | 'redo' | 'reassign' | 'complete' | 'edit' | 'revert' | 'delete';

export const isOpen = ({ status }: Task): boolean => status === 'pending' || status === 'in_progress';

/** A stopped team is final, and a failed one has to be resumed first. */
export const takesChanges = ({ status }: Team): boolean => status !== 'stopped' && status !== 'failed';

const isReachable = ({ status }: Member): boolean => status !== 'failed' && status !== 'stopped';

/** It outlives a task, and so can be given another. */
export const canOwn = (member: Member): boolean =>
  isReachable(member) && (roleOf(member).livesOn || roleOf(member).isExternal);

/** With its reverts, and what its workers changed after they had completed it. */
export function mergesOfTask({ id }: Task, log: TeamLog): Merge[] {
  const workers = log.tries
    .of(id)
    .flatMap(({ agent }) => log.members.get(agent) ?? [])
    .filter((member) => roleOf(member).hasOneJob)
    .map(({ name }) => name);
  return [...log.merges.values()].filter(
    ({ taskId, agent, branchWork }) =>
      taskId === id || branchWork?.taskId === id || (taskId === null && workers.includes(agent)),
  );
}

/** Those of a task's merges that put its own work on the branch. */
export const landingsOf = ({ id }: Task, merges: Merge[]): Merge[] =>
  merges.filter(({ commit, branchWork }) => commit !== null && branchWork?.taskId !== id);

/** A revert that git cannot make alone comes back, and stays under way until an agent has landed it. */
export function isBeingReverted(task: Task, log: TeamLog, merges = mergesOfTask(task, log)): boolean {
  const last = merges.findLast(({ branchWork }) => branchWork?.taskId === task.id);
  if (!last || last.status === 'landed') return false;
  const isMending = (other: Task): boolean => other.subject === last.subject && other.status !== 'completed';
  return last.finishedAt === null || [...log.tasks.values()].some(isMending);
}

/** It holds up a stalled team by itself, and not through a blocker. */
export const isObstacle = (task: Task, log: TeamLog): boolean =>
  task.status === 'failed' || (isOpen(task) && log.openBlockers(task).length === 0);

/** Those that work in the present state, the likeliest first. */
export function actsOn(task: Task, team: Team, log: TeamLog): TaskAct[] {
  if (!takesChanges(team)) return [];
  const owner = log.members.get(task.owner ?? '');
  const hasFailed = task.status === 'failed';
  const merges = isOpen(task) ? [] : mergesOfTask(task, log);
  const landings = landingsOf(task, merges);
  const isReverting = isBeingReverted(task, log, merges);
  const works: Record<TaskAct, boolean> = {
    answer: hasFailed && owner !== undefined && isReachable(owner) && !owner.external,
    retry: hasFailed || (team.status === 'stalled' && isObstacle(task, log)),
    redo: task.status === 'completed' && !isReverting,
    reassign: isOpen(task),
    complete: (hasFailed || (isOpen(task) && task.owner === USER)) && log.openBlockers(task).length === 0,
    edit: true,
    revert: landings.length > 0 && !task.reverted && !isReverting && landings.every(({ branchWork }) => !branchWork),
    delete: true,
  };
  return (Object.keys(works) as TaskAct[]).filter((act) => works[act]);
}

/** A member, a new agent of a type, or with neither whichever teammate is free. */
export interface Assignee {
  owner: string | null;
  agentType: string | null;
}

/** A team that began with another vendor's agent may have no key for Muster's own. */
export function usualAssignee(log: TeamLog): Assignee {
  const first = [...log.members.values()].find(({ external }) => !external);
  return { owner: null, agentType: first?.type.startsWith(ACP_PREFIX) ? first.type : 'general-purpose' };
}

/** Whoever has or had the task, or the like of them. Never no one, with whom a retry might only stall again. */
export function sameAssignee(task: Task, log: TeamLog): Assignee {
  const owner = log.members.get(task.owner ?? '');
  if (owner && canOwn(owner)) return { owner: owner.name, agentType: null };
  const agentType = task.agentType ?? (owner && !owner.external && !roleOf(owner).leads ? owner.type : null);
  return agentType ? { owner: null, agentType } : usualAssignee(log);
}

/** Every task that waits for this one, however indirectly. */
export function dependantsOf({ blocks }: Task, log: TeamLog): Set<string> {
  const found = new Set(blocks);
  for (const id of found) for (const next of log.tasks.get(id)?.blocks ?? []) found.add(next);
  return found;
}
