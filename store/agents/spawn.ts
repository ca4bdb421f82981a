import { and, eq, like } from 'drizzle-orm';
import { type AgentRole, type CreateAgent, isActive, LEAD } from '../../schema/agents/agent.ts';
import { driverOf } from '../../schema/agents/drivers.ts';
import type { Notice } from '../../schema/agents/notice.ts';
import { roleOf } from '../../schema/agents/roles.ts';
import { invalid, MusterError } from '../../schema/basics/errors.ts';
import type { JsonObject, PermissionMode } from '../../schema/basics/fields.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { firstLine } from '../../schema/basics/text.ts';
import { NO_SPENDING } from '../../schema/basics/usage.ts';
import type { ToolCall } from '../../schema/models/transcript.ts';
import { type AgentDefinition, DEFAULT_TYPE, LEAD_TYPE } from '../../schema/project/agent-types.ts';
import { isStricter } from '../../schema/project/permission-mode.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import { agents } from '../../schema/tables/index.ts';
import type { Snapshot } from '../../schema/teams/files.ts';
import { getAgentType } from '../agent-types/lookup.ts';
import { settingsOfType } from '../agent-types/settings.ts';
import { tell } from '../conversation/news.ts';
import { notePossibleWakeUp } from '../guards/wake-ups.ts';
import { assertReachable } from '../mail/add-to-inbox.ts';
import { only } from '../store.ts';
import { noteFirstWork } from '../teams/goal.ts';
import { assertTeamLives, noteOutsideInput } from '../teams/progress.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { agentView, modeOf } from '../views.ts';
import { findAgent, getAgent, selectAgents } from './rows.ts';
import { enqueue, wake } from './transitions.ts';

interface NewAgent
  extends Partial<
    Pick<
      AgentRow,
      | 'driver'
      | 'description'
      | 'model'
      | 'permissionMode'
      | 'maxTurns'
      | 'foreground'
      | 'parentCall'
      | 'parentToolUseId'
    >
  > {
  name: string;
  role: AgentRole;
  type: Pick<AgentDefinition, 'name' | 'readOnly'> & Partial<AgentDefinition>;
  parent?: AgentRow;
  /** Whose restrictions it inherits, if not its parent's. */
  creator?: AgentRow;
  outputSchema?: JsonObject;
  /** Files that it keeps, in place of the team's head. */
  files?: Snapshot;
}

export async function insertAgent(
  tx: TeamTx,
  { type, parent, creator = parent, files, ...fields }: NewAgent,
): Promise<AgentRow> {
  if (await findAgent(tx, fields.name)) {
    throw new MusterError('name_taken', `Team ${tx.team.name} already has a member named ${fields.name}.`);
  }
  const { worksForParent, reviews } = roleOf(fields);
  const start = files ?? (worksForParent && parent ? parent.checkpoint : tx.team.head);
  const inserted = await tx
    .insert(agents)
    .values({
      ...fields,
      ...settingsOfType(type, fields, tx.team.settings, creator),
      teamId: tx.team.id,
      type: type.name,
      readOnly: type.readOnly || reviews || parent?.readOnly === true,
      parent: parent?.name,
      depth: parent ? parent.depth + 1 : 0,
      status: 'idle',
      base: start,
      checkpoint: start,
      refresh: worksForParent || files ? null : 'try',
      notices: fields.outputSchema ? [{ kind: 'output-schema', schema: fields.outputSchema }] : [],
      replyTrouble: {},
      strikes: {},
      offered: [],
      conflicts: [],
      refs: {},
      spending: NO_SPENDING,
      createdAt: tx.now,
    })
    .returning();
  const agent = tx.track(only(inserted));
  tx.emit('agent.created', agentView(agent, tx.team), agent.name);
  return agent;
}

export function start(tx: TeamTx, agent: AgentRow, ...notices: Notice[]): void {
  tell(tx, agent, ...notices);
  enqueue(tx, agent);
}

/** `stem-1`, `stem-2` and so on; with `bare`, `stem` itself while that is free. */
export async function freeName(tx: TeamTx, stem: string, bare = false): Promise<string> {
  const safeStem = stem
    .toLowerCase()
    .replace(/[^a-z0-9-]/g, '-')
    .slice(0, 50);
  if (bare && !(await findAgent(tx, safeStem))) return safeStem;
  let number = await tx.db.$count(agents, and(eq(agents.teamId, tx.team.id), like(agents.name, `${safeStem}-%`)));
  if (bare) number += 1;
  do number += 1;
  while (await findAgent(tx, `${safeStem}-${number}`));
  return `${safeStem}-${number}`;
}

/** A client adds a member. With a name or without a prompt it is a teammate; otherwise it does one job. */
export async function createAgent(
  tx: TeamTx,
  { external, prompt, ...request }: CreateAgent,
  parent?: AgentRow,
): Promise<AgentRow> {
  assertTeamLives(tx);
  noteOutsideInput(tx);
  if (external) {
    const { name, type = 'external', ...unused } = { ...request, ...(prompt && { prompt }) };
    const [field] = Object.keys(unused);
    if (field) throw invalid(`${field}: Muster does not run an external member.`);
    return insertAgent(tx, {
      name: name ?? (await freeName(tx, 'member')),
      role: 'external',
      type: { name: type, readOnly: false },
    });
  }
  const isLead = request.name === LEAD;
  const type = isLead && !request.type ? LEAD_TYPE : await getAgentType(tx, request.type ?? DEFAULT_TYPE);
  const role = isLead ? 'lead' : request.name || !prompt ? 'teammate' : 'worker';
  const agent = await insertAgent(tx, {
    ...request,
    name: request.name ?? (await freeName(tx, type.name)),
    role,
    type,
    parent,
  });
  if (!prompt) return agent;
  noteFirstWork(tx, isLead ? prompt : (request.description ?? firstLine(prompt, 200)));
  start(tx, agent, { kind: 'prompt', text: prompt });
  return agent;
}

export interface Delegation {
  call: ToolCall;
  description: string;
  prompt: string;
  type?: string;
  name?: string;
  background: boolean;
  model?: string;
  mode?: PermissionMode;
  maxTurns?: number;
}

export async function findChildOfCall(tx: TeamTx, parent: AgentRow, call: string): Promise<AgentRow | undefined> {
  return (await selectAgents(tx, and(eq(agents.parent, parent.name), eq(agents.parentCall, call))))[0];
}

/** A model asks for one more agent, now or when a task becomes ready. */
export function countSpawn(tx: TeamTx): void {
  if (tx.team.spawned >= LIMITS.spawnedAgents) {
    throw new MusterError('limit_reached', `This team has started its limit of ${LIMITS.spawnedAgents} agents.`);
  }
  tx.updateTeam({ spawned: tx.team.spawned + 1 });
}

export function assertMayNest(parent: AgentRow): void {
  if (parent.depth >= LIMITS.subagentDepth) {
    throw new MusterError('limit_reached', `Agents nest at most ${LIMITS.subagentDepth} deep. Do this work yourself.`);
  }
}

/** An agent starts another. With a name that is a teammate; otherwise a subagent. */
export async function spawnChild(tx: TeamTx, parent: AgentRow, request: Delegation): Promise<AgentRow> {
  assertMayNest(parent);
  countSpawn(tx);
  if (request.name === LEAD) throw new MusterError('name_taken', `The name ${LEAD} is reserved.`);
  const type = await getAgentType(tx, request.type ?? DEFAULT_TYPE);
  // One vendor's name for a model means nothing to another's agent.
  const sharesModels = type.name === parent.type || !(type.source === 'acp' || driverOf(parent).bringsModel);
  const inherited = sharesModels ? parent.model : null;
  const child = await insertAgent(tx, {
    name: request.name ?? (await freeName(tx, type.name)),
    role: request.name ? 'teammate' : 'subagent',
    type,
    parent,
    parentCall: request.call.key,
    parentToolUseId: request.call.id,
    foreground: !request.name && !request.background,
    description: request.description,
    model: request.model === 'inherit' ? inherited : (request.model ?? type.model ?? inherited),
    permissionMode:
      request.mode && isStricter(request.mode, modeOf(parent, tx.team)) ? request.mode : parent.permissionMode,
    maxTurns: request.maxTurns,
  });
  start(tx, child, { kind: 'prompt', text: request.prompt });
  return child;
}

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
