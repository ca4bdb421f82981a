import type { z } from 'zod';
import { hasEnded, isActive } from '../../schema/agents/agent.ts';
import { driverOf } from '../../schema/agents/drivers.ts';
import { roleOf } from '../../schema/agents/roles.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import type { Compacted, Compaction, Streak } from '../../schema/models/context.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import { hasUrgentNotice } from '../agents/conclude.ts';
import { wakeWatchers } from '../agents/overseers.ts';
import { enqueue, setStatus, wake } from '../agents/transitions.ts';
import { setStrikes } from '../guards/strikes.ts';
import { noteRestartForHooks } from '../hooks/triggers.ts';
import { hasUnreadMail } from '../mail/inbox.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { forgetBriefs } from './briefs.ts';

/** What outlives a conversation. `carryOver` is what the new one is told of it. */
interface CarriedOver {
  carryOver: string[];
  shown: string[];
  streak?: Streak;
}

/** A conversation with no reply in it has nothing that a summary could replace. */
export const canBeCompacted = ({ turnIndex, contextStart }: AgentRow): boolean => turnIndex - contextStart >= 2;

function assertHasConversation(agent: AgentRow): void {
  if (roleOf(agent).isExternal)
    throw new MusterError('wrong_recipient', `Muster does not run ${agent.name}, so it holds no conversation for it.`);
  if (!driverOf(agent).hasConversation)
    throw new MusterError('wrong_recipient', `${agent.name} is a script, and has no conversation.`);
  if (hasEnded(agent)) throw new MusterError('agent_ended', `${agent.name} has ${agent.status}.`);
}

/** An idle agent is woken for it. Any other compacts before its next step. */
export function requestCompaction(tx: TeamTx, agent: AgentRow): void {
  assertHasConversation(agent);
  if (driverOf(agent).bringsModel)
    throw new MusterError('wrong_recipient', `${agent.name} is ${agent.type}, which compacts its own conversation.`);
  if (agent.compaction || !canBeCompacted(agent)) return;
  const restsAfter = agent.status === 'idle';
  tx.updateAgent(agent, { compaction: { cause: 'request', restsAfter } });
  if (restsAfter) enqueue(tx, agent);
}

/** Its next request would not fit, or its last one did not. */
export function requireCompaction(tx: TeamTx, agent: AgentRow, cause: 'full' | 'overflow'): void {
  tx.updateAgent(agent, { compaction: { cause } });
}

/** The agent wrote no summary, so the small model is asked for one. */
export function passCompactionOn(tx: TeamTx, agent: AgentRow, { cause, restsAfter }: Compaction): void {
  tx.updateAgent(agent, { compaction: { cause, restsAfter, isRetold: true } });
}

export async function clearConversation(tx: TeamTx, agent: AgentRow): Promise<void> {
  assertHasConversation(agent);
  if (isActive(agent))
    throw new MusterError('owner_busy', `${agent.name} is at work. Wait until it rests, or compact it instead.`);
  await forgetBriefs(tx, agent);
  restart(tx, agent, { carryOver: [], shown: [] });
  noteRestartForHooks(tx, agent, 'clear');
  tx.emit('agent.cleared', { index: agent.turnIndex }, agent.name);
}

export async function finishCompaction(
  tx: TeamTx,
  agent: AgentRow,
  { cause, restsAfter }: Compaction,
  facts: Pick<z.infer<typeof Compacted>, 'by' | 'tokensBefore'>,
  carried: CarriedOver,
): Promise<void> {
  restart(tx, agent, carried);
  noteRestartForHooks(tx, agent, 'compact');
  tx.updateAgent(agent, { compactions: agent.compactions + 1 });
  tx.emit('agent.compacted', { cause, ...facts, index: agent.turnIndex }, agent.name);
  if (!restsAfter) return;
  setStatus(tx, agent, 'idle');
  if (hasUrgentNotice(agent) || (await hasUnreadMail(tx, agent))) await wake(tx, agent);
  else await wakeWatchers(tx, agent);
}

/** The transcript stays whole. Requests only begin further along in it, so no thinking block outlives its prefix. */
function restart(tx: TeamTx, agent: AgentRow, { carryOver, shown, streak }: CarriedOver): void {
  setStrikes(tx, agent, { streak });
  const { cutText } = agent.replyTrouble;
  tx.updateAgent(agent, {
    contextStart: agent.turnIndex,
    lastRole: null,
    lastStep: null,
    compaction: null,
    carryOver,
    shown,
    replyTrouble: { cutText },
  });
}

/** A conversation opens, with so many blocks that its siblings have too. Returns what it is to be told of the last one. */
export function openConversation(tx: TeamTx, agent: AgentRow, sharedBlocks: number): string[] | null {
  const { carryOver } = agent;
  tx.updateAgent(agent, { sharedBlocks, carryOver: null });
  return carryOver;
}
