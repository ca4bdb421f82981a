import type { z } from 'zod';
import { hasEnded, isActive } from '../../schema/agents/agent.ts';
import { driverOf } from '../../schema/agents/drivers.ts';
import { roleOf } from '../../schema/agents/roles.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import type { Compacted, Compaction, Streak } from '../../schema/models/context.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import { hasUrgentNotice } from '../agents/conclude.ts';
import { wakeWatchers } from '../agents/overseers.ts';
import { enqueue, rouse, setStatus, setStrikes } from '../agents/transitions.ts';
import { noteRestartForHooks } from '../hooks/occasions.ts';
import { hasUnreadMail } from '../mail/inbox.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { forgetBriefs } from './briefs.ts';

/** What outlives a conversation. `handover` is what the new one is told of it. */
interface Remains {
  handover: string[];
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
  if (agent.compaction || !canBeCompacted(agent)) return;
  const restsAfter = agent.status === 'idle';
  tx.updateAgent(agent, { compaction: { cause: 'request', restsAfter } });
  if (restsAfter) enqueue(tx, agent);
}

export async function clearConversation(tx: TeamTx, agent: AgentRow): Promise<void> {
  assertHasConversation(agent);
  if (isActive(agent))
    throw new MusterError('owner_busy', `${agent.name} is at work. Wait until it rests, or compact it instead.`);
  await forgetBriefs(tx, agent);
  restart(tx, agent, { handover: [], shown: [] });
  noteRestartForHooks(tx, agent, 'clear');
  tx.emit('agent.cleared', { index: agent.turnIndex }, agent.name);
}

export async function finishCompaction(
  tx: TeamTx,
  agent: AgentRow,
  { cause, restsAfter }: Compaction,
  facts: Pick<z.infer<typeof Compacted>, 'by' | 'tokensBefore'>,
  remains: Remains,
): Promise<void> {
  restart(tx, agent, remains);
  noteRestartForHooks(tx, agent, 'compact');
  tx.updateAgent(agent, { compactions: agent.compactions + 1 });
  tx.emit('agent.compacted', { cause, ...facts, index: agent.turnIndex }, agent.name);
  if (!restsAfter) return;
  setStatus(tx, agent, 'idle');
  if (hasUrgentNotice(agent) || (await hasUnreadMail(tx, agent))) await rouse(tx, agent);
  else await wakeWatchers(tx, agent);
}

/** The transcript stays whole. Requests only begin further along in it, so no thinking block outlives its prefix. */
function restart(tx: TeamTx, agent: AgentRow, { handover, shown, streak }: Remains): void {
  setStrikes(tx, agent, { streak });
  const { cutText } = agent.replyTrouble;
  tx.updateAgent(agent, {
    contextStart: agent.turnIndex,
    lastRole: null,
    lastStep: null,
    compaction: null,
    handover,
    shown,
    replyTrouble: { cutText },
  });
}
