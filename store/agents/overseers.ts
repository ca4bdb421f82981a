import { eq } from 'drizzle-orm';
import { driverOf } from '../../schema/agents/drivers.ts';
import { type AgentRow, agents } from '../../schema/tables/index.ts';
import type { MessageType } from '../../schema/teams/message.ts';
import { addToInbox } from '../mail/add-to-inbox.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { activeSubagents, overseersOf, selectAgents } from './rows.ts';
import { unpark } from './transitions.ts';

/** An agent has come to rest or ended: wakes whoever is parked on it, and mails its overseers. False if it has none. */
export async function notifyOverseers(
  tx: TeamTx,
  agent: AgentRow,
  mail: { type: MessageType; content: string },
  except?: string,
): Promise<boolean> {
  const overseers = await overseersOf(tx, agent);
  for (const overseer of overseers) {
    // A script reads no mail, and may have something to do after each answer.
    if (!driverOf(overseer).readsMail) {
      unpark(tx, overseer, 'subagents');
      continue;
    }
    // One that is parked did not do this itself: a token did, in its name.
    const knows = overseer.name === except && overseer.status !== 'waiting';
    if (!agent.foreground && !knows) await addToInbox(tx, overseer, { ...mail, sender: agent.name });
    if (overseer.waitingOn !== 'subagents') continue;
    const isStillAwaited = (await activeSubagents(tx, overseer)).some((child) => child.foreground);
    if (!isStillAwaited) unpark(tx, overseer, 'subagents');
  }
  await wakeWatchers(tx, agent);
  return overseers.length > 0;
}

/** Wakes those whose TaskOutput call waits for this agent. */
export async function wakeWatchers(tx: TeamTx, agent: AgentRow): Promise<void> {
  for (const watcher of await selectAgents(tx, eq(agents.waitingOn, 'output'))) {
    if (watcher.waitingFor === agent.name) unpark(tx, watcher, 'output');
  }
}
