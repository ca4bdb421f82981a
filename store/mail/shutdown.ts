import { and, eq, inArray } from 'drizzle-orm';
import { hasEnded, isActive } from '../../schema/agents/agent.ts';
import { roleOf } from '../../schema/agents/roles.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import { type AgentRow, type MessageRow, messages } from '../../schema/tables/index.ts';
import { stopAgent } from '../agents/end.ts';
import { assertAuthority, getAgent } from '../agents/rows.ts';
import { inMs, setTimer } from '../agents/transitions.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { addToInbox, assertReachable, type NewMessage } from './add-to-inbox.ts';

/** The recipient agrees or refuses. If Muster runs it and it does neither by the deadline, it is stopped. */
export async function requestShutdown(
  tx: TeamTx,
  sender: AgentRow,
  recipient: AgentRow,
  message: NewMessage,
): Promise<MessageRow> {
  await assertAuthority(tx, sender, recipient);
  if (!roleOf(recipient).isExternal && recipient.shutdownAt === null) startShutdownClock(tx, recipient);
  return addToInbox(tx, recipient, { ...message, requestId: message.requestId ?? `shutdown-${tx.team.lastSeq}` });
}

export function startShutdownClock(tx: TeamTx, agent: AgentRow, atLeastMs = 0): void {
  const deadline = inMs(tx, Math.max(tx.team.settings.shutdownTimeoutMs, atLeastMs));
  tx.updateAgent(agent, { shutdownAt: deadline });
  if (!tx.team.paused) setTimer(tx, deadline);
}

export async function answerShutdown(
  tx: TeamTx,
  agent: AgentRow,
  to: string | undefined,
  message: NewMessage,
): Promise<MessageRow> {
  const request = await findOpenRequest(tx, agent, message.requestId ?? '');
  if (to !== undefined && to !== request.sender) {
    throw new MusterError(
      'wrong_recipient',
      `${request.requestId} came from ${request.sender}, so the answer goes there.`,
    );
  }
  const requester = await getAgent(tx, request.sender);
  assertReachable(requester);
  const response = await addToInbox(tx, requester, message);
  tx.updateAgent(agent, { shutdownAt: null, shutdownAgreed: message.approve === true });
  // One that is at work lands its changes first, and stops when its turn concludes.
  if (message.approve && !isActive(agent) && !hasEnded(agent)) await stopAgent(tx, agent, 'It agreed to shut down.');
  return response;
}

async function findOpenRequest(tx: TeamTx, agent: AgentRow, requestId: string): Promise<MessageRow> {
  const thread = await tx.db
    .select()
    .from(messages)
    .where(
      and(
        eq(messages.teamId, tx.team.id),
        eq(messages.requestId, requestId),
        inArray(messages.type, ['shutdown_request', 'shutdown_response']),
      ),
    )
    .orderBy(messages.id);
  const last = thread.findLast(
    ({ type, sender, recipient }) => (type === 'shutdown_request' ? recipient : sender) === agent.name,
  );
  if (!last) throw new MusterError('request_not_found', `${agent.name} was sent no shutdown request "${requestId}".`);
  if (last.type === 'shutdown_response')
    throw new MusterError('already_answered', `${requestId} has been answered already.`);
  return last;
}
