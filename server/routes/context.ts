import type { AgentRow } from '../../schema/tables/index.ts';
import { getAgent, readAgent } from '../../store/agents/rows.ts';
import { clearConversation, requestCompaction } from '../../store/conversation/restart.ts';
import { readStep } from '../../store/conversation/steps.ts';
import type { TeamTx } from '../../store/transaction/team-tx.ts';
import { agentView } from '../../store/views.ts';
import { changeTeam, type Handlers, teamOf } from '../http/handler.ts';
import { contextOf } from '../reports/context.ts';

async function changeNamed(
  tx: TeamTx,
  name: string,
  change: (tx: TeamTx, agent: AgentRow) => Promise<void> | void,
): Promise<AgentRow> {
  const agent = await getAgent(tx, name);
  await change(tx, agent);
  return agent;
}

export const contextHandlers = {
  compactAgent: (call) => changeTeam(call, (tx) => changeNamed(tx, call.params.agent, requestCompaction), agentView),
  clearAgent: (call) => changeTeam(call, (tx) => changeNamed(tx, call.params.agent, clearConversation), agentView),

  async getContext(call) {
    const { db } = call.store;
    const team = await teamOf(call);
    const agent = await readAgent(db, team, call.params.agent);
    const step = call.query.step === undefined ? null : await readStep(db, agent, call.query.step);
    return contextOf(call, team, agent, step);
  },
} satisfies Partial<Handlers>;
