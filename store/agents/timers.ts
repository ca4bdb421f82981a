import { lte, or } from 'drizzle-orm';
import { agents } from '../../schema/tables/index.ts';
import { startShutdownClock } from '../mail/shutdown.ts';
import type { TeamTx } from '../team-tx.ts';
import { stopAgent } from './end.ts';
import { selectAgents } from './rows.ts';
import { enqueue } from './transitions.ts';

export async function fireTimers(tx: TeamTx): Promise<void> {
  const isDue = (time: Date | null): boolean => time !== null && time <= tx.now;
  for (const agent of await selectAgents(tx, or(lte(agents.wakeAt, tx.now), lte(agents.shutdownAt, tx.now)))) {
    if (isDue(agent.wakeAt)) enqueue(tx, agent);
    if (!isDue(agent.shutdownAt)) continue;
    // While the team is paused the agent has no chance to answer.
    if (tx.team.paused) startShutdownClock(tx, agent);
    else await stopAgent(tx, agent, 'It did not answer a shutdown request in time.');
  }
}
