// What stands between a call as the model wrote it and its running: the tool's schema, hooks, rules and approvals.

import type { ToolCall, ToolResult } from '../../../schema/models/transcript.ts';
import type { CallVerdict } from '../../../schema/project/hook.ts';
import { blockedByHook, screenCall, screenTaskChange } from '../../hooks/calls.ts';
import type { Access } from '../../permissions/action.ts';
import { authorize, judgeCall } from '../../permissions/authorize.ts';
import type { AgentRun } from '../../run/agent-run.ts';
import type { PARKED, Tool } from '../../tools/tool.ts';
import { toolOfAgent } from './agent-tools.ts';
import { refusalAsResult } from './results.ts';

export interface Ready<Kind extends Tool['kind'] = Tool['kind']> {
  call: ToolCall;
  tool: Tool & { kind: Kind };
  input: unknown;
  access: Access;
  verdict?: CallVerdict;
}

/** The call, ready to run; or its result, if it may not; or the agent has parked until a person answers. */
export async function clearCall(run: AgentRun, written: ToolCall): Promise<Ready | ToolResult | typeof PARKED> {
  const ready = await screen(run, await prepare(run, written));
  if (!('tool' in ready)) return ready;
  const { call, tool, input } = ready;
  // A call that has started was allowed then, and has to be seen through.
  const hasStarted = run.agent.startedCall === call.key;
  const refusal = hasStarted ? null : await authorize(run, call, tool.name, await judge(run, ready));
  return refusal ?? (await screenTaskChange(run, call, input)) ?? ready;
}

/** An unknown tool and bad arguments end here, as an ordinary error result. */
async function prepare(run: AgentRun, call: ToolCall): Promise<Ready | ToolResult> {
  const tool = await toolOfAgent(run, call.name);
  if (!tool) {
    const { tools, onDemand = [] } = run.conversation.preamble;
    const offered = [...tools.map(({ name }) => name), ...onDemand];
    return { text: `You have no tool named ${call.name}. Yours are: ${offered.join(', ')}.`, isError: true };
  }
  try {
    return { call, tool, ...tool.parse(call.input) };
  } catch (error) {
    return refusalAsResult(error);
  }
}

/** The call as PreToolUse hooks leave it. Input that they have changed is checked as if the model had written it. */
async function screen(run: AgentRun, prepared: Ready | ToolResult): Promise<Ready | ToolResult> {
  if (!('tool' in prepared)) return prepared;
  const verdict = await screenCall(run, prepared.call);
  if (!verdict) return prepared;
  if (verdict.decision === 'deny') return blockedByHook('PreToolUse', verdict.reason);
  const changed = verdict.updatedInput
    ? await prepare(run, { ...prepared.call, input: verdict.updatedInput })
    : prepared;
  return 'tool' in changed ? { ...changed, verdict } : changed;
}

export function isKind<Kind extends Tool['kind']>(prepared: Ready | ToolResult, kind: Kind): prepared is Ready<Kind> {
  return 'tool' in prepared && prepared.tool.kind === kind;
}

function judge(run: AgentRun, { tool, input, access, verdict }: Ready): ReturnType<typeof judgeCall> {
  return judgeCall(run, tool.name, input, access, verdict);
}

/** The calls of one kind at the start of `calls` that may run without anyone being asked. */
export async function leading<Kind extends Tool['kind']>(
  run: AgentRun,
  calls: ToolCall[],
  kind: Kind,
): Promise<Ready<Kind>[]> {
  const batch: Ready<Kind>[] = [];
  for (const call of calls) {
    const written = await prepare(run, call);
    // Hooks are asked early only about a call that would run early.
    if (!isKind(written, kind) || (isKind(written, 'team') && !written.tool.begin)) break;
    const prepared = await screen(run, written);
    if (!isKind(prepared, kind) || (await judge(run, prepared)).verdict !== 'allow') break;
    batch.push(prepared);
  }
  return batch;
}
