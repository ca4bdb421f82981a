import { randomUUID } from 'node:crypto';
import { and, eq, isNotNull, isNull, or, sql } from 'drizzle-orm';
import { type AgentRow, agents } from '../../schema/tables/index.ts';
import type { AgentJob } from '../queue/job-queue.ts';
import type { Reader } from '../store.ts';
import { isHalted } from '../teams/halt.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { selectAgents } from './rows.ts';

export function agentJob({
  id,
  teamId,
  job,
  home,
  pinned,
}: Pick<AgentRow, 'id' | 'teamId' | 'job' | 'home' | 'pinned'>): AgentJob {
  return { kind: 'agent', id: `agent-${job}`, teamId, agentId: id, home, pinned };
}

/**
 * Gives queued agents a job, oldest first, while the team has room under `maxAgents`. A team thus never has more
 * than that many jobs waiting, and cannot bury another team's under its own.
 */
export async function admitQueuedAgents(tx: TeamTx): Promise<void> {
  if (isHalted(tx.team)) return;
  const { maxAgents } = tx.team.settings;
  const [inTeam, queued] = [eq(agents.teamId, tx.team.id), eq(agents.status, 'queued')];
  const admitted = and(inTeam, or(eq(agents.status, 'running'), and(queued, isNotNull(agents.job))));
  const room = sql`greatest(0, ${maxAgents} - (select count(*) from ${agents} where ${admitted}))`;
  const oldestFirst = sql`${agents.queuedAt}, ${agents.id}`;
  for (const agent of await selectAgents(tx, and(queued, isNull(agents.job)), room, oldestFirst)) {
    tx.updateAgent(agent, { job: randomUUID() });
    tx.jobs.push(agentJob(agent));
  }
}

export async function doAgentsWaitForSlots(db: Reader): Promise<boolean> {
  return (await db.select({ id: agents.id }).from(agents).where(isNotNull(agents.job)).limit(1)).length > 0;
}
