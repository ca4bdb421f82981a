import { isActive, USER } from '../../schema/agents/agent.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { DEFAULT_TYPE, servedTools } from '../../schema/project/agent-types.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import { listAgentTypes, readUsualType } from '../../store/agent-types/lookup.ts';
import { stopAgent } from '../../store/agents/end.ts';
import { getAgent, listAgents, readAgent } from '../../store/agents/rows.ts';
import { createAgent } from '../../store/agents/spawn.ts';
import { commandView, listCommands, stopCommandOnRequest } from '../../store/commands/rows.ts';
import { clearConversation, requestCompaction } from '../../store/conversation/restart.ts';
import { readStep } from '../../store/conversation/steps.ts';
import { listTurns } from '../../store/conversation/transcript.ts';
import { slicePage } from '../../store/database/paging.ts';
import { listProjectFiles, readMissingSkillWarnings } from '../../store/project-files/lookup.ts';
import { readFileWarnings } from '../../store/project-files/sources.ts';
import { countMembers } from '../../store/teams/counts.ts';
import { installedTypesOf, type TeamTx } from '../../store/transaction/team-tx.ts';
import { agentView } from '../../store/views.ts';
import { diffCommits } from '../../workspace/git/patch.ts';
import { assertMayDirect, assertStillMember, permittedAgent } from '../access/permitted.ts';
import type { Principal } from '../access/principal.ts';
import { type Call, changeTeam, type Handlers, teamOf, waitUntil } from '../http/handler.ts';
import { contextOf } from '../reports/context.ts';
import { assertPriced } from '../repos/assert-priced.ts';
import { hubOf } from '../repos/hubs.ts';

export async function addMember(
  tx: TeamTx,
  { principal, models, store, body: request }: Pick<Call<'createAgent'>, 'principal' | 'models' | 'store' | 'body'>,
  parent?: AgentRow,
): Promise<AgentRow> {
  const { id, name, lastSeq, settings } = tx.team;
  // Each member has made an event, so a short log spares the count.
  if (lastSeq >= LIMITS.members && (await countMembers(tx.db, id)) >= LIMITS.members)
    throw new MusterError('limit_reached', `Team ${name} has reached its limit of ${LIMITS.members} members.`);
  if (request.model)
    assertPriced({ models, store }, { ...settings, model: request.model }, request.type ?? DEFAULT_TYPE);
  return createAgent(tx, permittedAgent(principal, settings, request), parent);
}

export async function stopNamed(tx: TeamTx, principal: Principal, name: string): Promise<AgentRow> {
  assertMayDirect(principal, name, 'stop');
  if (name !== principal.member) await assertStillMember(tx, principal);
  const agent = await getAgent(tx, name);
  await stopAgent(tx, agent, 'Stopped on request.', principal.member ?? USER);
  return agent;
}

async function changeNamed(
  tx: TeamTx,
  name: string,
  change: (tx: TeamTx, agent: AgentRow) => Promise<void> | void,
): Promise<AgentRow> {
  const agent = await getAgent(tx, name);
  await change(tx, agent);
  return agent;
}

export const agentHandlers = {
  createAgent: (call) => changeTeam(call, (tx) => addMember(tx, call), agentView),
  listAgents: async (call) => listAgents(call.store.db, await teamOf(call), call.query),
  stopAgent: (call) => changeTeam(call, (tx) => stopNamed(tx, call.principal, call.params.agent), agentView),

  getAgent: (call) =>
    waitUntil(call, call.query.wait, async (team) => {
      const agent = await readAgent(call.store.db, team, call.params.agent);
      return {
        value: agentView(agent, team),
        rests:
          !isActive(agent) ||
          agent.waitingOn === 'approval' ||
          (team.status !== 'running' && agent.status !== 'running'),
      };
    }),

  async getTranscript(call) {
    const agent = await readAgent(call.store.db, await teamOf(call), call.params.agent);
    return listTurns(call.store.db, agent, call.query);
  },

  async getAgentDiff(call) {
    const team = await teamOf(call);
    const { base, checkpoint } = await readAgent(call.store.db, team, call.params.agent);
    return diffCommits(hubOf(call.layout, team).git, base.commit, checkpoint.commit, call.query);
  },

  async listAgentTypes(call) {
    const team = await teamOf(call);
    const { id } = team;
    const reader = { db: call.store.db, installedTypes: installedTypesOf(team, call.store.installedTypes) };
    const types = (await listAgentTypes(reader, id)).map((type) => ({
      ...type,
      tools: servedTools(type.tools, call),
    }));
    return {
      ...slicePage(types, call.query),
      usualType: await readUsualType(reader, id),
      warnings: await readFileWarnings(call.store.db, id, 'agent-types'),
    };
  },

  async listCommands(call) {
    const all = await listCommands(call.store.db, (await teamOf(call)).id);
    // Like its tool calls, a member's commands are hidden from the others.
    const { member } = call.principal;
    return slicePage(
      all.filter(({ agent }) => member === null || agent === member),
      call.query,
    );
  },

  stopCommand: (call) =>
    changeTeam(call, async (tx) => {
      await assertStillMember(tx, call.principal);
      const agent = await getAgent(tx, call.params.agent);
      const command = await stopCommandOnRequest(tx, agent, call.params.command, call.principal.member ?? USER);
      return commandView(agent.name, command);
    }),

  compactAgent: (call) => changeTeam(call, (tx) => changeNamed(tx, call.params.agent, requestCompaction), agentView),
  clearAgent: (call) => changeTeam(call, (tx) => changeNamed(tx, call.params.agent, clearConversation), agentView),

  async getContext(call) {
    const { db } = call.store;
    const team = await teamOf(call);
    const agent = await readAgent(db, team, call.params.agent);
    const step = call.query.step === undefined ? null : await readStep(db, agent, call.query.step);
    return contextOf(call, team, agent, step);
  },

  async listProjectFiles(call) {
    const [{ db }, { id }] = [call.store, await teamOf(call)];
    return {
      ...slicePage(await listProjectFiles(db, id), call.query),
      warnings: [...(await readFileWarnings(db, id, 'project-files')), ...(await readMissingSkillWarnings(db, id))],
    };
  },
} satisfies Partial<Handlers>;
