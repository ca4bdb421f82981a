import { hasEnded } from '../../schema/agents/agent.ts';
import type { Notice } from '../../schema/agents/notice.ts';
import { answerEndsTask, roleOf } from '../../schema/agents/roles.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { checkOutput } from '../../schema/basics/output-schema.ts';
import { listSome } from '../../schema/basics/text.ts';
import type { AgentRow, TaskRow } from '../../schema/tables/index.ts';
import { hasChanges } from '../../schema/teams/files.ts';
import { remindOrStop, waitsForOthers } from '../commands/lingering.ts';
import { runningCommands } from '../commands/rows.ts';
import { continueTurn } from '../conversation/news.ts';
import { remindOrWarnOfRefusals, warnOfRefusals } from '../files/refused.ts';
import { shelveChanges } from '../files/shelves.ts';
import { concludeInSideWorktree } from '../files/side-worktree.ts';
import { addStrike, setStrikes } from '../guards/strikes.ts';
import { grantWakeUp } from '../guards/wake-ups.ts';
import { holdEndForHooks } from '../hooks/triggers.ts';
import { hasUnreadMail } from '../mail/inbox.ts';
import { queueChange } from '../merges/queue.ts';
import { concludeReview } from '../reviews/verdict.ts';
import { waitsForOwnTimer } from '../schedules/mail.ts';
import { findTriedTask } from '../tasks/attempts.ts';
import { closeTask, outputSchemaProblem } from '../tasks/lifecycle.ts';
import { getTask, saveTask, tasksOwnedBy } from '../tasks/rows.ts';
import { noteProgress } from '../teams/progress.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { failAgent, stopAgent } from './end.ts';
import { notifyOverseers } from './overseers.ts';
import { activeSubagents, findAgent, overseersOf } from './rows.ts';
import { park, setStatus } from './transitions.ts';

/** These only colour the next step. They are no reason to take one. */
const PASSIVE_NOTICES: Notice['kind'][] = [
  'worktree-restored',
  'side-worktree-closed',
  'refresh-postponed',
  ...(['setup-failed', 'setup-repeated', 'set-aside-kept'] as const),
  'files-left-out',
  'handover-merged',
  'base-red',
  'base-unchecked',
  'base-green',
  'verify',
  'task-withdrawn',
  'permission-refused',
  'task-moved',
  'task-reverted',
  'mend-withdrawn',
  ...(['appended-prompt', 'appended-prompt-withdrawn'] as const),
  ...(['style-default', 'style-explanatory', 'style-learning', 'style-custom'] as const),
];

export const hasUrgentNotice = ({ notices }: AgentRow): boolean =>
  notices.some(({ kind }) => !PASSIVE_NOTICES.includes(kind));

/** Mail that came during the last step wakes it just as if it had fallen asleep first. */
export async function isWokenAtOnce(tx: TeamTx, agent: AgentRow): Promise<boolean> {
  return hasUrgentNotice(agent) || ((await hasUnreadMail(tx, agent)) && grantWakeUp(tx, agent));
}

/**
 * Decides what follows the end of a turn: another step, a wait, a landing, or rest. The inbox is checked in the
 * transaction that puts the agent to rest, so no mail slips in between. After a wait it simply runs again.
 */
export async function concludeTurn(tx: TeamTx, agent: AgentRow): Promise<void> {
  if (agent.shutdownAgreed) return shutDown(tx, agent);
  if (await isWokenAtOnce(tx, agent)) return continueTurn(tx, agent);
  const running = await runningCommands(tx, agent);
  if (running.length > 0 && !(await waitsForOthers(tx, agent))) return remindOrStop(tx, agent, running);
  const awaited = [...(await activeSubagents(tx, agent)), ...running];
  if (awaited.length > 0) return park(tx, agent, { on: 'background', for: listSome(awaited.map(({ name }) => name)) });
  // A command has just ended, and what it wrote is not checkpointed yet.
  if (agent.pinned) return;
  const reminder = remindOrWarnOfRefusals(tx, agent);
  if (reminder) return continueTurn(tx, agent, reminder);
  if (agent.sideWorktree) return concludeInSideWorktree(tx, agent, agent.sideWorktree);

  if (agent.outputSchema) {
    const output = checkOutput(agent.outputSchema, agent.result ?? '');
    tx.updateAgent(agent, { structuredOutput: output.valid ? output.value : null });
    // A lead also ends its turn to wait. Its answer is checked once the team has nothing left to do.
    if (!output.valid && !roleOf(agent).leads) return rejectOutput(tx, agent, output.problem);
  }
  if (roleOf(agent).reviews) return concludeReview(tx, agent);
  if (await holdEndForHooks(tx, agent)) return;
  if (agent.taskId !== null) return concludeWithTask(tx, agent, await getTask(tx, agent.taskId));
  if (roleOf(agent).hasOneJob) await closeOutJob(tx, agent);
  if (!roleOf(agent).worksForParent && hasChanges(agent)) return queueChange(tx, agent, { result: agent.result });
  await rest(tx, agent);
}

export async function rejectOutput(tx: TeamTx, agent: AgentRow, problem: string): Promise<void> {
  if (addStrike(tx, agent, 'outputs') > LIMITS.invalidOutputs) {
    return failAgent(tx, agent, {
      code: 'invalid_output',
      message: `Its answer never matched the output schema: ${problem}`,
    });
  }
  continueTurn(tx, agent, { kind: 'output-invalid', problem });
}

async function concludeWithTask(tx: TeamTx, agent: AgentRow, task: TaskRow): Promise<void> {
  if (await waitsForOwnTimer(tx, agent)) return rest(tx, agent);
  if (answerEndsTask(agent)) {
    const problem = outputSchemaProblem(task, agent.result);
    if (problem) return rejectOutput(tx, agent, problem);
    if (hasChanges(agent)) return queueChange(tx, agent, { task, result: agent.result });
    if (agent.result === null) await closeTask(tx, task, 'failed', `${agent.name} gave no answer and changed nothing.`);
    else await closeTask(tx, task, 'completed', agent.result);
    return rest(tx, agent);
  }
  // A lead may well keep a task open while it waits for its team; `settle` reminds it when all goes quiet.
  if (roleOf(agent).leads) return rest(tx, agent);
  if (agent.strikes.remindedOfTask !== task.id) {
    setStrikes(tx, agent, { remindedOfTask: task.id });
    return continueTurn(tx, agent, { kind: 'task-still-open', taskId: task.id });
  }
  const lapse = `${agent.name} ended its turn with task ${task.id} still in progress, after a reminder.`;
  if ((await overseersOf(tx, agent)).length === 0) await closeTask(tx, task, 'failed', lapse);
  await rest(tx, agent, lapse);
}

/** A worker's task was closed before its last turn. What the worker said and did since still belongs to that task. */
async function closeOutJob(tx: TeamTx, worker: AgentRow): Promise<void> {
  const [task] = await tasksOwnedBy(tx, worker.name);
  if (!task) {
    const tried = hasChanges(worker) && (await findTriedTask(tx, worker));
    if (tried) await shelveChanges(tx, worker, `Task ${tried.id} has gone on without it.`);
    return;
  }
  if (task.result === null) await saveTask(tx, task, { result: worker.result });
  if (task.status !== 'completed') await shelveChanges(tx, worker, `Task ${task.id} is ${task.status}.`, task.id);
}

async function shutDown(tx: TeamTx, agent: AgentRow): Promise<void> {
  warnOfRefusals(tx, agent);
  if (agent.sideWorktree) return concludeInSideWorktree(tx, agent, agent.sideWorktree);
  const mayLand = agent.taskId === null && !roleOf(agent).worksForParent && !agent.strikes.landings;
  if (mayLand && hasChanges(agent)) return queueChange(tx, agent, { result: agent.result });
  await stopAgent(tx, agent, 'It agreed to shut down.');
}

export async function rest(tx: TeamTx, agent: AgentRow, remark?: string): Promise<void> {
  // An agent's first answer is news. Without this, a lead with a dozen readers would look as if it made no progress.
  if (!agent.hasAnswered) noteProgress(tx);
  tx.updateAgent(agent, { concluding: false, offer: null, hasAnswered: true, mergedFiles: null });
  setStrikes(tx, agent, { workerDeaths: 0, faults: 0, ...(!roleOf(agent).leads && { outputs: 0 }) });
  setStatus(tx, agent, roleOf(agent).livesOn ? 'idle' : 'completed');

  if (roleOf(agent).leads) tx.updateTeam({ result: agent.result, structuredOutput: agent.structuredOutput });
  if (roleOf(agent).worksForParent && hasChanges(agent)) {
    const parent = await findAgent(tx, agent.parent);
    if (parent && !hasEnded(parent)) tx.updateAgent(parent, { incoming: true });
    else await shelveChanges(tx, agent, 'Its parent has ended.');
  }
  const content = [remark, agent.result].filter(Boolean).join('\n\n') || '(no answer)';
  await notifyOverseers(tx, agent, { type: roleOf(agent).livesOn ? 'idle_notification' : 'agent_result', content });
}
