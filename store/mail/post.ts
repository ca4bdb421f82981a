import { hasEnded } from '../../schema/agent.ts';
import { MusterError } from '../../schema/errors.ts';
import { type AgentRow, type MessageRow, messages } from '../../schema/tables/index.ts';
import { isWorkflow } from '../../schema/workflow.ts';
import { rouse } from '../agents/transitions.ts';
import { only } from '../store.ts';
import type { TeamTx } from '../team-tx.ts';
import { messageView } from '../views.ts';

export type Letter = Pick<MessageRow, 'type' | 'sender' | 'content'> &
  Partial<Pick<MessageRow, 'summary' | 'requestId' | 'approve'>>;

/** Puts a message in an inbox and wakes its owner. The team's lock makes the order of ids the order of commits. */
export async function post(tx: TeamTx, recipient: AgentRow, letter: Letter): Promise<MessageRow> {
  const values = { ...letter, teamId: tx.team.id, recipient: recipient.name, createdAt: tx.now };
  const message = only(await tx.db.insert(messages).values(values).returning());
  tx.emit('message.sent', messageView(message), letter.sender);
  await rouse(tx, recipient);
  return message;
}

export function assertReachable(agent: AgentRow): void {
  if (isWorkflow(agent))
    throw new MusterError(
      'wrong_recipient',
      `${agent.name} is a script, and takes no mail or prompts. It gets only its agents' final answers.`,
    );
  if (hasEnded(agent)) throw new MusterError('agent_ended', `${agent.name} has ${agent.status}. ${agent.error}`);
}
