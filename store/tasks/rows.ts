import { and, eq, gt, inArray, ne, type SQL } from 'drizzle-orm';
import { MusterError } from '../../schema/basics/errors.ts';
import type { Page, PageQuery } from '../../schema/basics/fields.ts';
import { type TaskRow, tasks } from '../../schema/tables/index.ts';
import type { Task } from '../../schema/teams/task.ts';
import { readPage } from '../database/paging.ts';
import { findRow } from '../database/queries.ts';
import { only, type Reader } from '../store.ts';
import { noteProgress } from '../teams/progress.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { taskView } from '../views.ts';

export const whereReady = and(eq(tasks.status, 'pending'), eq(tasks.openBlockers, 0));

/** A completed or deleted task no longer holds up the tasks that it blocks. A failed one does. */
export const isResolved = ({ status }: TaskRow): boolean => status === 'completed' || status === 'deleted';

export function selectTasks(tx: TeamTx, where: SQL | undefined, limit?: number): Promise<TaskRow[]> {
  const query = tx.db
    .select()
    .from(tasks)
    .where(and(eq(tasks.teamId, tx.team.id), where))
    .orderBy(tasks.id);
  return limit === undefined ? query : query.limit(limit);
}

export async function findTask(db: Reader, teamId: string, id: number | string): Promise<TaskRow | undefined> {
  return findRow(db, tasks, eq(tasks.teamId, teamId), eq(tasks.id, Number(id)));
}

export async function readTask(db: Reader, teamId: string, id: number | string): Promise<TaskRow> {
  const task = await findTask(db, teamId, id);
  if (!task) throw new MusterError('task_not_found', `There is no task ${id}.`);
  return task;
}

export const getTask = (tx: TeamTx, id: number | string): Promise<TaskRow> => readTask(tx.db, tx.team.id, id);

export async function getTasks(tx: TeamTx, ids: readonly number[]): Promise<TaskRow[]> {
  if (ids.length === 0) return [];
  const found = await selectTasks(tx, inArray(tasks.id, [...ids]));
  const foundIds = new Set(found.map((task) => task.id));
  const missing = ids.find((id) => !foundIds.has(id));
  if (missing !== undefined) throw new MusterError('task_not_found', `There is no task ${missing}.`);
  return found;
}

export const tasksOwnedBy = (tx: TeamTx, owner: string): Promise<TaskRow[]> => selectTasks(tx, eq(tasks.owner, owner));

export const undeletedTasks = (tx: TeamTx): Promise<TaskRow[]> => selectTasks(tx, ne(tasks.status, 'deleted'));

/** Writes the changes, as one new version, to the row and to `task`. */
export async function saveTask(tx: TeamTx, task: TaskRow, changes: Partial<TaskRow>): Promise<void> {
  const isNews = Object.entries(changes).some(
    ([field, value]) => JSON.stringify(value) !== JSON.stringify(task[field as keyof TaskRow]),
  );
  if (!isNews) return;
  const saved = await tx
    .update(tasks)
    .set({ ...changes, version: task.version + 1, updatedAt: tx.now })
    .where(and(eq(tasks.teamId, tx.team.id), eq(tasks.id, task.id)))
    .returning();
  Object.assign(task, only(saved));
  reportTask(tx, 'task.updated', task);
}

export function reportTask(tx: TeamTx, type: 'task.created' | 'task.updated', task: TaskRow): void {
  tx.emit(type, taskView(task), task.owner ?? undefined);
  noteProgress(tx);
}

export function listTasks(db: Reader, teamId: string, page: PageQuery): Promise<Page<Task>> {
  const select = (after: number, limit: number): Promise<TaskRow[]> =>
    db
      .select()
      .from(tasks)
      .where(and(eq(tasks.teamId, teamId), gt(tasks.id, Math.min(after, 2 ** 31 - 1)), ne(tasks.status, 'deleted')))
      .orderBy(tasks.id)
      .limit(limit);
  return readPage(page, select, (task) => task.id, taskView);
}
