// An agent never fails because its model is away. It waits, at first as part of its work, and then in an outage,
// during which its tries no longer make the team `running`.

import { and, eq, gt, isNotNull, or } from 'drizzle-orm';
import type { AgentRow } from '../../schema/tables/index.ts';
import { agents } from '../../schema/tables/index.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { selectAgents } from './rows.ts';
import { enqueue, inMs, park } from './transitions.ts';

/** Trouble that passes sooner than this is nothing to tell anyone of. */
const OUTAGE_AFTER_MS = 10_000;
/** Rate limits refill by the minute, so an endpoint that asks for a longer wait than this has other trouble. */
const LONGEST_USUAL_WAIT_MS = 120_000;

export interface ModelWait {
  message: string;
  forMs: number;
  needsPerson?: boolean;
}

export function waitForModel(tx: TeamTx, agent: AgentRow, { message, forMs, needsPerson = false }: ModelWait): void {
  const { waitingSince = tx.now.getTime() } = agent.replyTrouble;
  const isOutage =
    needsPerson || forMs > LONGEST_USUAL_WAIT_MS || tx.now.getTime() - waitingSince >= OUTAGE_AFTER_MS || agent.outage;
  tx.updateAgent(agent, {
    replyTrouble: { ...agent.replyTrouble, waitingSince },
    outage: isOutage ? { since: new Date(waitingSince).toISOString(), message, needsPerson } : null,
  });
  park(tx, agent, { on: isOutage ? 'model' : 'retry', for: message, until: inMs(tx, forMs) });
}

export function endModelWait(tx: TeamTx, agent: AgentRow): void {
  const { attempts, waitingSince, ...replyTrouble } = agent.replyTrouble;
  if (attempts || waitingSince) tx.updateAgent(agent, { replyTrouble, outage: null });
}

/** Someone believes that the trouble is over, so those who wait try now, and count their wait afresh. */
export async function retryModelNow(tx: TeamTx): Promise<void> {
  for (const agent of await selectAgents(tx, or(isNotNull(agents.outage), eq(agents.waitingOn, 'retry')))) {
    endModelWait(tx, agent);
    if (agent.status === 'waiting') enqueue(tx, agent);
  }
}

/** Whether an agent of the same type has ever been answered in this team. */
export async function hasTypeWorked(tx: TeamTx, { type }: AgentRow): Promise<boolean> {
  return (await selectAgents(tx, and(eq(agents.type, type), gt(agents.turns, 0)), 1)).length > 0;
}

/** Whether Muster's own model has ever answered in this team. */
export async function hasOwnModelWorked(tx: TeamTx): Promise<boolean> {
  return (await selectAgents(tx, and(eq(agents.driver, 'native'), gt(agents.turns, 0)), 1)).length > 0;
}

export async function hasOutage(tx: TeamTx): Promise<boolean> {
  return (await selectAgents(tx, isNotNull(agents.outage), 1)).length > 0;
}
