import { and, eq, inArray, isNotNull } from 'drizzle-orm';
import { type AcpSessionRow, type AgentRow, acpSessions, agents, teams } from '../../schema/tables/index.ts';
import { whereActive } from '../agents/rows.ts';
import { findRow } from '../database/queries.ts';
import { only, type Reader } from '../store.ts';
import { isHalted } from '../teams/halt.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { dropSessionFiles } from './session-files.ts';

const NO_CONVERSATION = { saved: null, isPrompted: false, unconfirmed: [], reportedUsd: 0 };

/** An agent's row, which is made at its first run. */
export async function loadSession(tx: TeamTx, agent: AgentRow): Promise<AcpSessionRow> {
  const { id: agentId, contextStart } = agent;
  const session = await findRow(tx.db, acpSessions, eq(acpSessions.agentId, agentId));
  if (session && session.contextStart !== contextStart) await forgetConversation(tx, agent, session);
  const values = { agentId, contextStart, ...NO_CONVERSATION, deferred: [], answers: 0, crashes: 0, nudges: 0 };
  return session ?? only(await tx.insert(acpSessions).values(values).returning());
}

export async function saveSession(tx: TeamTx, session: AcpSessionRow, changes: Partial<AcpSessionRow>): Promise<void> {
  await tx.update(acpSessions).set(changes).where(eq(acpSessions.agentId, session.agentId));
  Object.assign(session, changes);
}

/** Its conversation has restarted, so its next prompt opens a new one. */
export async function forgetConversation(tx: TeamTx, agent: AgentRow, session: AcpSessionRow): Promise<void> {
  await dropSessionFiles(tx, agent);
  await saveSession(tx, session, { ...NO_CONVERSATION, contextStart: agent.contextStart });
}

/** Those of the agents that have yet to act on the answer to their request, in a team that is not halted. */
export async function findAgentsAwaitingApproval(db: Reader, among: number[]): Promise<number[]> {
  const rows = await db
    .select({ id: agents.id, team: teams })
    .from(agents)
    .innerJoin(acpSessions, eq(acpSessions.agentId, agents.id))
    .innerJoin(teams, eq(teams.id, agents.teamId))
    .where(and(inArray(agents.id, among), whereActive, isNotNull(acpSessions.awaited)));
  return rows.filter(({ team }) => !isHalted(team)).map(({ id }) => id);
}
