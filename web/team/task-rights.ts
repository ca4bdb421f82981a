import type { Operation, Task } from '../../client/index.ts';
import { useAccess, useMay } from '../data/access.tsx';
import { LEAD, USER } from '../data/members.ts';
import { actsOn, type TaskAct } from '../data/task-acts.ts';
import { useTeam } from './scope.tsx';

/** A token that acts as one member can give tasks to, and change those of, only that member. */
export function useMayDirect(): (name: string | null) => boolean {
  const { member } = useAccess();
  return (name) => name === null || [null, USER, LEAD, name].includes(member);
}

const OPERATIONS: Partial<Record<TaskAct, Operation>> = { answer: 'sendMessage', revert: 'revertTask' };

/** What this token can do about a task now. */
export function useActs(): (task: Task) => TaskAct[] {
  const { team, log } = useTeam();
  const [may, mayDirect] = [useMay(), useMayDirect()];
  return (task) =>
    mayDirect(task.owner) ? actsOn(task, team, log).filter((act) => may(OPERATIONS[act] ?? 'updateTask')) : [];
}
