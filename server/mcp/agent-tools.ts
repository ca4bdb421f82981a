import type { z } from 'zod';
import { API } from '../../schema/api/routes/index.ts';
import { invalid } from '../../schema/basics/errors.ts';
import type { AgentRow, TeamRow } from '../../schema/tables/index.ts';
import { AgentInput, OUTPUT_TIMEOUT_MS, TaskOutputInput, TaskStopInput } from '../../schema/teams/tool-inputs.ts';
import { getAgent } from '../../store/agents/rows.ts';
import { sendMessage } from '../../store/mail/send.ts';
import { latestMerges } from '../../store/teams/overview.ts';
import type { TeamTx } from '../../store/transaction/team-tx.ts';
import { agentView } from '../../store/views.ts';
import { assertStillMember } from '../access/permitted.ts';
import { teamOf } from '../http/handler.ts';
import { validateParam } from '../http/input.ts';
import { addMember, agentHandlers, stopNamed } from '../routes/agents.ts';
import { act, defineTeamTool, type ToolCall } from './tool.ts';
import { briefAgent, briefMerge } from './views.ts';

const SHOWN_MERGES = 5;

/** An outside caller has no worktree for a subagent's changes to go to, so an agent with no name lands its own. */
async function launch(
  tx: TeamTx,
  actor: AgentRow,
  input: z.infer<typeof AgentInput>,
  call: ToolCall,
): Promise<AgentRow> {
  const { description, prompt, name, subagent_type: type, model, mode, max_turns: maxTurns, resume } = input;
  if ((input.team_name ?? tx.team.name) !== tx.team.name) throw invalid('team_name: is not the same as team.');
  await assertStillMember(tx, { ...call.principal, member: actor.name });
  if (resume === undefined) {
    const chosen = { model: model === 'inherit' ? undefined : model, permissionMode: mode, maxTurns };
    return addMember(tx, { ...call, body: { description, prompt, name, type, ...chosen } }, actor);
  }
  const agent = await getAgent(tx, resume);
  const isAnother = (name ?? resume) !== resume || (type ?? agent.type).toLowerCase() !== agent.type.toLowerCase();
  if (isAnother || model || mode || maxTurns)
    throw invalid(`${resume} keeps its name, type, model, mode and max_turns. Leave them out.`);
  await sendMessage(tx, { from: actor.name, to: resume, content: prompt, summary: description });
  return agent;
}

const presentAgent = (agent: AgentRow, team: TeamRow): object => briefAgent(agentView(agent, team));

const Agent = defineTeamTool({
  name: 'Agent',
  like: API.createAgent,
  input: AgentInput,
  unlisted: ['team_name', 'isolation', 'run_in_background'],
  annotations: { destructiveHint: false },
  run: (input, call) => act(call, (tx, actor) => launch(tx, actor, input, call), presentAgent),
});

const TaskOutput = defineTeamTool({
  name: 'TaskOutput',
  like: API.getAgent,
  input: TaskOutputInput,
  limits: { timeoutMs: OUTPUT_TIMEOUT_MS },
  async run({ task_id, block = true, timeout = OUTPUT_TIMEOUT_MS }, call) {
    const params = { ...call.params, agent: validateParam('agent', task_id) };
    const query = { wait: block ? timeout / 1_000 : 0 };
    const agent = await agentHandlers.getAgent({ ...call, params, query, body: undefined });
    const merges = await latestMerges(call.store.db, (await teamOf(call)).id, SHOWN_MERGES, agent.name);
    const { result, structuredOutput } = agent;
    return { ...briefAgent(agent), result, structuredOutput, merges: merges.map(briefMerge) };
  },
});

function stop(tx: TeamTx, actor: AgentRow, name: string, { principal }: ToolCall): Promise<AgentRow> {
  // No one could take a stopped lead's name, so the team could never be led again.
  if (name === actor.name && principal.member === null)
    throw invalid(`You are ${name}. To dismiss your teammates, call TeamDelete.`);
  return stopNamed(tx, { ...principal, member: actor.name }, name);
}

const TaskStop = defineTeamTool({
  name: 'TaskStop',
  like: API.stopAgent,
  input: TaskStopInput.pick({ task_id: true }).required(),
  run: ({ task_id: name }, call) => act(call, (tx, actor) => stop(tx, actor, name, call), presentAgent),
});

export const AGENT_TOOLS = [Agent, TaskOutput, TaskStop];
