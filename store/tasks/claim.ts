import { and, eq, isNull, or } from 'drizzle-orm';
import { type TaskRow, tasks } from '../../schema/tables/index.ts';
import type { ClaimTask } from '../../schema/teams/task.ts';
import { assertTeamLives } from '../teams/progress.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { getOwner, startTask, tellOfAssignment } from './lifecycle.ts';
import { getTask, selectTasks, whereReady } from './rows.ts';

/** Null when no task was named and none is ready. */
export async function claimTask(tx: TeamTx, request: ClaimTask): Promise<TaskRow | null> {
  assertTeamLives(tx);
  const owner = await getOwner(tx, request.owner);
  const available = and(whereReady, isNull(tasks.agentType), or(isNull(tasks.owner), eq(tasks.owner, owner.name)));
  const [task] = request.taskId ? [await getTask(tx, request.taskId)] : await selectTasks(tx, available, 1);
  if (!task) return null;
  await startTask(tx, task, owner);
  await tellOfAssignment(tx, task, owner);
  return task;
}
