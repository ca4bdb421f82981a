import type { Notice } from '../../schema/agents/notice.ts';
import { roleOf } from '../../schema/agents/roles.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import { listSome } from '../../schema/basics/text.ts';
import type { AgentRow, MergeRow } from '../../schema/tables/index.ts';
import { hasChanges } from '../../schema/teams/files.ts';
import type { UpdateTask } from '../../schema/teams/task.ts';
import { activeSubagents } from '../agents/rows.ts';
import { park } from '../agents/transitions.ts';
import { remindOrWarnOfRefusals } from '../files/refused.ts';
import { assertNoSideWorktree } from '../files/side-worktree.ts';
import { findMergeOfCall, queueChange } from '../merges/queue.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { getTask } from './rows.ts';
import { assertCompletable, updateTask } from './update.ts';

export type Completion =
  | { state: 'parked' }
  | { state: 'completed' }
  | { state: 'reminded'; reminder: Notice }
  | { state: 'merged'; merge: MergeRow };

/**
 * An agent's call to complete a task. With changes to land, the agent parks and the call runs again when the merge
 * queue has decided; it is the landing that completes the task.
 */
export async function completeAsAgent(
  tx: TeamTx,
  agent: AgentRow,
  call: string,
  id: string,
  request: UpdateTask,
): Promise<Completion> {
  const merge = await findMergeOfCall(tx, agent, call);
  if (merge?.finishedAt) return { state: 'merged', merge };
  if (merge) {
    park(tx, agent, { on: 'merge', for: merge.subject });
    return { state: 'parked' };
  }

  const task = await getTask(tx, id);
  const isOwnWork = task.status !== 'completed' && (task.owner === null || task.owner === agent.name);
  if (isOwnWork) {
    if (roleOf(agent).worksForParent) {
      throw new MusterError(
        'forbidden',
        'Your changes go to your parent, so it completes the task. Give it your answer.',
      );
    }
    assertNoSideWorktree(agent);
    const helpers = (await activeSubagents(tx, agent)).filter((child) => !child.readOnly);
    if (helpers.length > 0) {
      park(tx, agent, { on: 'subagents', for: listSome(helpers.map(({ name }) => name)) });
      return { state: 'parked' };
    }
    const reminder = remindOrWarnOfRefusals(tx, agent);
    if (reminder) return { state: 'reminded', reminder };
  }
  if (!isOwnWork || !hasChanges(agent)) {
    await updateTask(tx, id, { ...(isOwnWork && { owner: agent.name }), ...request, status: 'completed' }, agent);
    return { state: 'completed' };
  }

  const { result = task.result, ...rest } = request;
  const claimed = await updateTask(tx, id, { ...rest, owner: agent.name, status: 'in_progress' }, agent);
  await assertCompletable(tx, claimed, result);
  await queueChange(tx, agent, { task: claimed, result, call });
  return { state: 'parked' };
}
