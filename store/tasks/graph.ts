import { MusterError } from '../../schema/basics/errors.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import type { TaskRow } from '../../schema/tables/index.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { getTasks, isResolved, saveTask } from './rows.ts';

export const toIds = (ids: readonly string[] = []): number[] => [...new Set(ids.map(Number))];

export const countOpen = (blockers: TaskRow[]): number => blockers.filter((blocker) => !isResolved(blocker)).length;

export async function linkBlockers(tx: TeamTx, taskId: number, blockers: TaskRow[]): Promise<void> {
  for (const blocker of blockers)
    await saveTask(tx, blocker, { blocks: [...blocker.blocks, taskId].sort((a, b) => a - b) });
}

export async function unlinkBlockers(tx: TeamTx, taskId: number, blockers: TaskRow[]): Promise<void> {
  for (const blocker of blockers) await saveTask(tx, blocker, { blocks: blocker.blocks.filter((id) => id !== taskId) });
}

/** Changes the far end of each edge, and returns the changes for `task` itself. */
export async function rewire(tx: TeamTx, task: TaskRow, add: number[], remove: number[]): Promise<Partial<TaskRow>> {
  const added = await getTasks(
    tx,
    add.filter((id) => !task.blockedBy.includes(id) && !remove.includes(id)),
  );
  const removed = (await getTasks(tx, remove)).filter(({ id }) => task.blockedBy.includes(id));
  const blockedBy = [...task.blockedBy.filter((id) => !remove.includes(id)), ...added.map(({ id }) => id)].sort(
    (a, b) => a - b,
  );
  if (blockedBy.length > LIMITS.blockersPerTask) {
    throw new MusterError('limit_reached', `A task has at most ${LIMITS.blockersPerTask} blockers.`);
  }
  await assertNoCycle(tx, task, added);
  await linkBlockers(tx, task.id, added);
  await unlinkBlockers(tx, task.id, removed);
  return { blockedBy, openBlockers: task.openBlockers + countOpen(added) - countOpen(removed) };
}

async function assertNoCycle(tx: TeamTx, task: TaskRow, blockers: TaskRow[]): Promise<void> {
  if (blockers.length === 0) return;
  const downstream = new Set([task.id]);
  for (let frontier = [task]; frontier.length > 0; ) {
    const next = [...new Set(frontier.flatMap(({ blocks }) => blocks))].filter((id) => !downstream.has(id));
    for (const id of next) downstream.add(id);
    frontier = await getTasks(tx, next);
  }
  const culprit = blockers.find(({ id }) => downstream.has(id));
  if (!culprit) return;
  const why = culprit.id === task.id ? 'itself' : `task ${culprit.id}, which already waits for it`;
  throw new MusterError('dependency_cycle', `Task ${task.id} cannot wait for ${why}: that would be a cycle.`);
}

/** `task` has just become resolved (-1) or stopped being so (+1). */
export async function adjustDependants(tx: TeamTx, task: TaskRow, by: 1 | -1): Promise<void> {
  for (const dependant of await getTasks(tx, task.blocks)) {
    await saveTask(tx, dependant, { openBlockers: dependant.openBlockers + by });
  }
}
