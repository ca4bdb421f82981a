import { isActive } from '../../schema/agents/agent.ts';
import { roleOf } from '../../schema/agents/roles.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import { tell } from '../conversation/news.ts';
import { notePossibleWakeUp } from '../guards/wake-ups.ts';
import { assertReachable } from '../mail/add-to-inbox.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { getAgent } from './rows.ts';
import type { Delegation } from './spawn.ts';
import { wake } from './transitions.ts';

/** A parent gives an agent that it started a further prompt, in the same conversation. */
export async function resumeChild(
  tx: TeamTx,
  parent: AgentRow,
  name: string,
  request: Pick<Delegation, 'call' | 'prompt' | 'background'>,
): Promise<AgentRow> {
  const child = await getAgent(tx, name);
  assertReachable(child);
  if (child.parent !== parent.name) {
    throw new MusterError('forbidden', `Only the agent that started ${name} can resume it. Send it a message instead.`);
  }
  if (isActive(child)) throw new MusterError('owner_busy', `${name} is still at work. Send it a message instead.`);
  tell(tx, child, { kind: 'prompt', text: request.prompt });
  notePossibleWakeUp(tx, child);
  await wake(tx, child);
  if (child.held)
    throw new MusterError('limit_reached', `${name} has been woken too often with nothing to show for it.`);
  tx.updateAgent(child, {
    parentCall: request.call.key,
    parentToolUseId: request.call.id,
    foreground: roleOf(child).worksForParent && !request.background,
  });
  return child;
}
