// What stands between a call as the model wrote it and its running: the tool's schema, hooks, rules and approvals.

import { nameMeant } from '../../../schema/basics/repair-input.ts';
import type { ToolCall, ToolResult } from '../../../schema/models/transcript.ts';
import type { CallVerdict } from '../../../schema/project/hook.ts';
import { findAnswer } from '../../../store/approvals/request.ts';
import { blockedByHook, runPreToolHooks, runTaskHooks } from '../../hooks/calls.ts';
import type { Access } from '../../permissions/action.ts';
import type { Decision } from '../../permissions/decide.ts';
import type { Permissions } from '../../permissions/permissions.ts';
import { refusedBy } from '../../permissions/permissions.ts';
import type { PARKED } from '../../run/agent-run.ts';
import type { Tool } from '../../tools/tool.ts';
import { refusalAsResult } from '../../tools/tool.ts';
import { toolOfAgent } from './agent-tools.ts';
import type { NativeAgent } from './native-agent.ts';

export interface Ready<Kind extends Tool['kind'] = Tool['kind']> {
  call: ToolCall;
  tool: Tool & { kind: Kind };
  input: unknown;
  access: Access;
  verdict?: CallVerdict;
}

/** The call, ready to run; or its result, if it may not; or the agent has parked until a person answers. */
export async function prepareCall(native: NativeAgent, written: ToolCall): Promise<Ready | ToolResult | typeof PARKED> {
  const ready = await afterHooks(native, await parse(native, written));
  if (!('tool' in ready)) return ready;
  // A call that has started was allowed then, and has to be seen through.
  const refusal = native.run.agent.startedCall === ready.call.key ? null : await authorize(native, ready);
  return refusal ?? (await runTaskHooks(native.hooks, ready.call, ready.input)) ?? ready;
}

/**
 * An unknown tool and bad arguments end here, as an ordinary error result. Hooks, approvals and events get the call as
 * it is repaired, since that is what runs.
 */
async function parse(native: NativeAgent, call: ToolCall): Promise<Ready | ToolResult> {
  const { tools, onDemand = [] } = native.conversation.preamble;
  const offered = [...tools.map(({ name }) => name), ...onDemand];
  const name = nameMeant(call.name.replace(/^functions\./, ''), offered) ?? call.name;
  const tool = await toolOfAgent(native, name);
  if (!tool) return { text: `You have no tool named ${name}. Yours are: ${offered.join(', ')}.`, isError: true };
  try {
    const { input, repaired, access } = tool.parse(call.input);
    return { call: { ...call, name, input: repaired }, tool, input, access };
  } catch (error) {
    return refusalAsResult(error);
  }
}

/** The call as PreToolUse hooks leave it. Input that they have changed is checked as if the model had written it. */
async function afterHooks(native: NativeAgent, parsed: Ready | ToolResult): Promise<Ready | ToolResult> {
  if (!('tool' in parsed)) return parsed;
  const verdict = await runPreToolHooks(native.hooks, parsed.call);
  if (!verdict) return parsed;
  if (verdict.decision === 'deny') return blockedByHook('PreToolUse', verdict.reason);
  const changed = verdict.updatedInput ? await parse(native, { ...parsed.call, input: verdict.updatedInput }) : parsed;
  return 'tool' in changed ? { ...changed, verdict } : changed;
}

async function authorize(
  { run, permissions, resumedCall }: NativeAgent,
  ready: Ready,
): ReturnType<Permissions['enforce']> {
  const { call, tool } = ready;
  // A person's refusal stands, even if the rules have come to allow the call since.
  const answer = call.key === resumedCall ? await findAnswer(run.db, run.agent, call.key, 'permission') : undefined;
  if (answer?.status === 'denied') return refusedBy(answer);
  return permissions.enforce(call, tool.name, await decisionOn(permissions, ready));
}

const decisionOn = (permissions: Permissions, { tool, input, access, verdict }: Ready): Promise<Decision> =>
  permissions.decide({ tool: tool.name, input, access }, verdict);

export function isKind<Kind extends Tool['kind']>(prepared: Ready | ToolResult, kind: Kind): prepared is Ready<Kind> {
  return 'tool' in prepared && prepared.tool.kind === kind;
}

/** The calls of one kind at the start of `calls` that may run without anyone being asked. */
export async function prepareAhead<Kind extends Tool['kind']>(
  native: NativeAgent,
  calls: ToolCall[],
  kind: Kind,
): Promise<Ready<Kind>[]> {
  const batch: Ready<Kind>[] = [];
  for (const call of calls) {
    const written = await parse(native, call);
    // Hooks are asked early only about a call that would run early.
    if (!isKind(written, kind) || (isKind(written, 'team') && !written.tool.begin)) break;
    const prepared = await afterHooks(native, written);
    if (!isKind(prepared, kind) || (await decisionOn(native.permissions, prepared)).verdict !== 'allow') break;
    batch.push(prepared);
  }
  return batch;
}
