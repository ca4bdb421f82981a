import { randomUUID } from 'node:crypto';
import { and, eq, isNotNull, isNull, or, sql } from 'drizzle-orm';
import { type AgentRow, agents } from '../../schema/tables/index.ts';
import type { AgentJob } from '../job-queue.ts';
import type { TeamTx } from '../team-tx.ts';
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
  if (tx.team.paused) return;
  await tx.flushAgents();
  const inTeam = eq(agents.teamId, tx.team.id);
  const queued = eq(agents.status, 'queued');
  const admitted = await tx.db.$count(
    agents,
    and(inTeam, or(eq(agents.status, 'running'), and(queued, isNotNull(agents.job)))),
  );
  const room = tx.team.settings.maxAgents - admitted;
  if (room <= 0) return;
  const oldestFirst = sql`${agents.queuedAt}, ${agents.id}`;
  for (const agent of await selectAgents(tx, and(queued, isNull(agents.job)), room, oldestFirst)) {
    tx.updateAgent(agent, { job: randomUUID() });
    tx.jobs.push(agentJob(agent));
  }
}
