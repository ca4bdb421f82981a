import { and, eq, ne } from 'drizzle-orm';
import { type Failure, hasEnded, USER } from '../../schema/agents/agent.ts';
import { roleOf } from '../../schema/agents/roles.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import { type AgentRow, agents, approvals } from '../../schema/tables/index.ts';
import type { Shelf } from '../../schema/teams/merge.ts';
import { withdrawApprovals } from '../approvals/rows.ts';
import { closeAllCommands } from '../commands/rows.ts';
import { shelveChanges } from '../files/shelves.ts';
import { returnUnreadMail } from '../mail/inbox.ts';
import { abandonReview } from '../reviews/verdict.ts';
import { stopAllRuns } from '../runs/rows.ts';
import { endAllSchedules, endSchedulesOf } from '../schedules/mail.ts';
import { releaseTasksOf } from '../tasks/lifecycle.ts';
import { markLost } from '../tasks/lost-work.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { notifyOverseers, wakeWatchers } from './overseers.ts';
import { selectAgents, whereNotEnded, whereRole } from './rows.ts';
import { setStatus } from './transitions.ts';

interface Ending {
  status: 'failed' | 'stopped';
  reason: string;
  code?: Failure['code'];
  /** Whoever asked for it, and so needs no word of it. */
  by?: string;
}

export async function failAgent(tx: TeamTx, agent: AgentRow, { code, message }: Failure): Promise<void> {
  await endAgent(tx, agent, { status: 'failed', reason: message, code });
}

export async function stopAgent(tx: TeamTx, agent: AgentRow, reason: string, by?: string): Promise<void> {
  if (agent.name === USER) throw new MusterError('forbidden', `The member ${USER} cannot be stopped.`);
  if (roleOf(agent).reviews && by !== undefined && by !== USER)
    throw new MusterError('forbidden', `${agent.name} is a reviewer, which only a person can stop.`);
  await endAgent(tx, agent, { status: 'stopped', reason, by });
}

/** Ends the team for good, or until `resume` if it failed. Members that Muster does not run keep their inboxes. */
export async function endTeam(tx: TeamTx, ended: 'failed' | 'stopped', reason: string): Promise<void> {
  tx.updateTeam({ ended, trouble: reason, paused: false });
  if (ended === 'stopped') {
    await endAllSchedules(tx);
    await stopAllRuns(tx);
  }
  const unfinished = and(whereNotEnded, ne(agents.status, 'completed'), whereRole({ isExternal: false }));
  for (const agent of await selectAgents(tx, unfinished)) await stopAgent(tx, agent, `The team ${ended}.`);
}

/**
 * Leaves nothing hanging: its call, commands and children end, its task and mail go back, and its work and its
 * children's is shelved. Returns those shelves.
 */
async function endAgent(tx: TeamTx, agent: AgentRow, { status, reason, code, by }: Ending): Promise<Shelf[]> {
  if (hasEnded(agent)) return [];
  const hadAnswered = agent.status === 'completed' && by !== undefined;
  if (agent.worker || agent.pinned || agent.waitingOn === 'approval')
    tx.signals.push(['workers', { type: 'revoked', agentId: agent.id }]);
  tx.updateAgent(agent, { error: reason, errorCode: code ?? null, held: false, shutdownAt: null, offer: null });
  setStatus(tx, agent, status);
  if (roleOf(agent).leads && !tx.team.ended) await endTeam(tx, status, `${agent.name} ${status}: ${reason}`);

  await closeAllCommands(tx, agent);
  await withdrawApprovals(tx, eq(approvals.agent, agent.name));
  await endSchedulesOf(tx, agent);
  const shelves = await endChildren(tx, agent);
  const { base, conflicts, taskId } = agent;
  const own = await shelveChanges(tx, agent, `The agent ${status}: ${reason}`);
  if (own) shelves.unshift(own);
  if (status === 'failed' || tx.team.ended === 'failed') await markLost(tx, shelves);
  await releaseTasksOf(tx, agent, status === 'failed' ? reason : null);
  await returnUnreadMail(tx, agent);
  // A lead can be resumed, and then goes on with its files.
  if (roleOf(agent).leads) tx.updateAgent(agent, { base, conflicts });
  // Those who have had its answer lose nothing, and word of it would only wake them.
  const isNews = !hadAnswered || shelves.length > 0;
  if (roleOf(agent).reviews) await abandonReview(tx, agent);
  else if (isNews && !tx.team.ended) await reportEnd(tx, agent, { shelves, hadTask: taskId !== null, by });
  return shelves;
}

async function endChildren(tx: TeamTx, parent: AgentRow): Promise<Shelf[]> {
  const reason = `Its parent, ${parent.name}, ${parent.status}.`;
  const shelves: (Shelf | null)[] = [];
  for (const child of await selectAgents(tx, and(eq(agents.parent, parent.name), whereNotEnded))) {
    if (child.status === 'completed') shelves.push(await shelveChanges(tx, child, reason));
    else shelves.push(...(await endAgent(tx, child, { status: 'stopped', reason })));
  }
  return shelves.filter((shelf) => shelf !== null);
}

async function reportEnd(
  tx: TeamTx,
  agent: AgentRow,
  { shelves, hadTask, by }: { shelves: Shelf[]; hadTask: boolean; by: string | undefined },
): Promise<void> {
  const isLoss = agent.status === 'failed' || shelves.length > 0;
  // Its response has said all there is to say, unless it leaves changes behind or a parent waits for its answer.
  if (agent.shutdownAgreed && !isLoss && !roleOf(agent).worksForParent) return wakeWatchers(tx, agent);

  const left = shelves.map((shelf) => ` The unlanded changes of ${shelf.agent} are commit ${shelf.commit}.`);
  const content = `${agent.name} ${agent.status}: ${agent.error}${left.join('')}`;
  const wasHeard = await notifyOverseers(tx, agent, { type: 'agent_ended', content }, by);
  if (isLoss && !wasHeard && !hadTask && !roleOf(agent).worksForParent) tx.updateTeam({ trouble: content });
}
