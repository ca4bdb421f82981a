import { and, eq, ne } from 'drizzle-orm';
import { type Failure, hasEnded, USER } from '../../schema/agent.ts';
import { MusterError } from '../../schema/errors.ts';
import { type AgentRow, agents } from '../../schema/tables/index.ts';
import { withdrawApprovalsOf } from '../approvals/rows.ts';
import { returnUnreadMail } from '../mail/inbox.ts';
import { shelveChanges } from '../merges/shelves.ts';
import { releaseTasksOf } from '../tasks/lifecycle.ts';
import type { TeamTx } from '../team-tx.ts';
import { announce, wakeWatchers } from './announce.ts';
import { closeAllCommands } from './commands.ts';
import { selectAgents, whereNotEnded } from './rows.ts';
import { setStatus } from './transitions.ts';

interface Ending {
  status: 'failed' | 'stopped';
  reason: string;
  code?: Failure['code'];
  /** Whoever asked for it, and so needs no word of it. */
  by?: string;
}

export function failAgent(tx: TeamTx, agent: AgentRow, { code, message }: Failure): Promise<void> {
  return endAgent(tx, agent, { status: 'failed', reason: message, code });
}

export async function stopAgent(tx: TeamTx, agent: AgentRow, reason: string, by?: string): Promise<void> {
  if (agent.name === USER) throw new MusterError('forbidden', `The member ${USER} cannot be stopped.`);
  await endAgent(tx, agent, { status: 'stopped', reason, by });
}

/** Ends the team for good, or until `resume` if it failed. Members that Muster does not run keep their inboxes. */
export async function endTeam(tx: TeamTx, ended: 'failed' | 'stopped', reason: string): Promise<void> {
  tx.updateTeam({ ended, trouble: reason, paused: false });
  tx.stale.status = true;
  const unfinished = and(whereNotEnded, ne(agents.status, 'completed'), ne(agents.role, 'external'));
  for (const agent of await selectAgents(tx, unfinished)) await stopAgent(tx, agent, `The team ${ended}.`);
}

/** Leaves nothing hanging: its call, commands and children end, its work is shelved, its task and mail go back. */
async function endAgent(tx: TeamTx, agent: AgentRow, { status, reason, code, by }: Ending): Promise<void> {
  if (hasEnded(agent)) return;
  if (agent.worker || agent.pinned) tx.signals.push(['workers', { type: 'revoked', agentId: agent.id }]);
  tx.updateAgent(agent, { error: reason, errorCode: code ?? null, held: false, shutdownAt: null, offer: null });
  setStatus(tx, agent, status);
  if (agent.role === 'lead' && !tx.team.ended) await endTeam(tx, status, `${agent.name} ${status}: ${reason}`);

  await closeAllCommands(tx, agent);
  await withdrawApprovalsOf(tx, agent.name);
  for (const child of await selectAgents(tx, and(eq(agents.parent, agent.name), whereNotEnded))) {
    if (child.status === 'completed') await shelveChanges(tx, child, `Its parent ${status}.`);
    else await stopAgent(tx, child, `Its parent, ${agent.name}, ${status}.`);
  }
  const hadTask = agent.taskId !== null;
  const shelf = await shelveChanges(tx, agent, `The agent ${status}: ${reason}`);
  await releaseTasksOf(tx, agent, status === 'failed' ? reason : null);
  await returnUnreadMail(tx, agent);
  if (tx.team.ended) return;
  // Its response has said all there is to say, unless it leaves changes behind or a parent waits for its answer.
  const leavesQuietly = agent.shutdownAgreed && status === 'stopped' && !shelf && agent.role !== 'subagent';
  if (leavesQuietly) return wakeWatchers(tx, agent);

  const content = `${agent.name} ${status}: ${reason}${shelf ? ` Its unlanded changes are commit ${shelf.commit}.` : ''}`;
  const wasHeard = await announce(tx, agent, { type: 'agent_ended', content }, by);
  const isLoss = status === 'failed' || shelf !== null;
  if (isLoss && !wasHeard && !hadTask && agent.role !== 'subagent') tx.updateTeam({ trouble: content });
}
