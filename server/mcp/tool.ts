import type { Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { render, type Values } from '../../prompts/template.ts';
import { LEAD, USER } from '../../schema/agents/agent.ts';
import { roleOf } from '../../schema/agents/roles.ts';
import type { Route } from '../../schema/api/routes/route.ts';
import { Name } from '../../schema/basics/fields.ts';
import { inputReader, schemaForModel } from '../../schema/basics/tool-input.ts';
import type { AgentRow, TeamRow } from '../../schema/tables/index.ts';
import { findAgent, getAgent } from '../../store/agents/rows.ts';
import { createAgent } from '../../store/agents/spawn.ts';
import type { RequestKey } from '../../store/transaction/idempotency.ts';
import type { TeamTx } from '../../store/transaction/team-tx.ts';
import { type Attempt, attemptAt, authorize, type Principal } from '../access/principal.ts';
import { changeTeam } from '../http/handler.ts';
import { requestKeyOf, validate } from '../http/input.ts';
import type { Services } from '../services.ts';

export interface Caller extends Services {
  principal: Principal;
  request: Request;
}

/** With a query and a body, this is what a route's handler takes. */
export interface ToolCall extends Caller {
  params: { team: string };
  requestKey: RequestKey | null;
}

export interface McpTool {
  declaration: Tool;
  needs: Attempt;
  run(caller: Caller, input: Record<string, unknown>): Promise<object>;
}

interface Definition<Input, Call> {
  name: string;
  /** The tool is open to the same tokens as this route. */
  like: Pick<Route, 'access' | 'method' | 'path'>;
  input: z.ZodType<Input>;
  /** Fields that are understood, since models know them from elsewhere, but not worth a place in the list. */
  unlisted?: string[];
  /** Fields that its manual leaves out, and that therefore keep their descriptions. */
  explained?: string[];
  /** The numbers in its manual. */
  limits?: Values;
  annotations?: Tool['annotations'];
  run(input: Input, call: Call): Promise<object>;
}

/** A tool that names no team. */
export function defineTool<Input>(definition: Definition<Input, Omit<ToolCall, 'params'>>): McpTool {
  const needs = attemptAt(definition.like);
  const read = inputReader(definition.input);
  return {
    declaration: declare(definition, {}),
    needs,
    async run(caller, raw) {
      authorize(caller.principal, needs);
      const { input } = read(raw);
      return definition.run(input, { ...caller, requestKey: keyOf(caller, definition.name, raw) });
    },
  };
}

const InTeam = z.object({ team: Name });

/** A tool that takes `team` beside its own fields. */
export function defineTeamTool<Input>(definition: Definition<Input, ToolCall>): McpTool {
  const needs = attemptAt(definition.like);
  const read = inputReader(definition.input);
  return {
    declaration: declare(definition, { team: { type: 'string' } }),
    needs,
    async run(caller, raw) {
      const { team, ...fields } = raw;
      const params = validate(InTeam, { team });
      authorize(caller.principal, { ...needs, ...params });
      const { input } = read(fields);
      return definition.run(input, { ...caller, params, requestKey: keyOf(caller, definition.name, raw) });
    },
  };
}

function keyOf({ principal, request }: Caller, tool: string, input: object): RequestKey | null {
  const header = request.headers.get('idempotency-key') ?? undefined;
  return requestKeyOf(header, `${principal.tokenId ?? 'admin'} /mcp`, { tool, input });
}

function declare<Input>(
  { name, like, input, unlisted = [], explained = [], limits, annotations }: Omit<Definition<Input, never>, 'run'>,
  leading: Record<string, { type: 'string' }>,
): Tool {
  const { properties = {}, required = [], $defs } = schemaForModel(input, 'input');
  const described = explained.length > 0 ? z.toJSONSchema(input, { io: 'input' }).properties : undefined;
  const listed = Object.entries(properties)
    .filter(([field]) => !unlisted.includes(field))
    .map(([field, shape]) => [field, explained.includes(field) ? described?.[field] : shape]);
  return {
    name,
    description: render(`mcp/${name}`, limits),
    inputSchema: {
      type: 'object',
      properties: { ...leading, ...Object.fromEntries(listed) },
      required: [...Object.keys(leading), ...required],
      ...($defs && { $defs }),
    } as Tool['inputSchema'],
    annotations: { readOnlyHint: like.method === 'GET', ...annotations },
  };
}

/**
 * The member that a caller acts as: its token's, else the external lead, which it becomes in a team that has no lead.
 * A lead that Muster runs speaks for itself, and there the caller is `user`.
 */
async function actorIn(tx: TeamTx, { member, readOnly }: Principal): Promise<AgentRow> {
  if (member !== null) return getAgent(tx, member);
  const lead = await findAgent(tx, LEAD);
  if (!lead && !readOnly && !tx.team.ended) return createAgent(tx, { name: LEAD, external: true });
  return lead && roleOf(lead).isExternal ? lead : getAgent(tx, USER);
}

/** One idempotent transaction on the call's team, as the caller's member. */
export function act<Changed, T = Changed>(
  call: ToolCall,
  change: (tx: TeamTx, actor: AgentRow) => Promise<Changed>,
  present?: (changed: Changed, team: TeamRow) => T,
): Promise<T> {
  return changeTeam(call, async (tx) => change(tx, await actorIn(tx, call.principal)), present);
}
