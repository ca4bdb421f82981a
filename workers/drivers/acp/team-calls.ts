// Calls of Muster's own tools, which reach the worker over MCP. One that would park the agent cannot do so in the middle
// of a prompt. It is deferred to the end of the turn, and its result is the next prompt. So waiting needs no process.

import { randomUUID } from 'node:crypto';
import { defuse, noticeBlocks, noticeText } from '../../../prompts/index.ts';
import { invalid } from '../../../schema/basics/errors.ts';
import { JsonObject } from '../../../schema/basics/fields.ts';
import { canonicalJson, clip } from '../../../schema/basics/text.ts';
import { describeCall, type Preamble, type ToolCall, type ToolResult } from '../../../schema/models/transcript.ts';
import { saveSession } from '../../../store/acp/sessions.ts';
import { markFinished, markStarted } from '../../../store/conversation/calls.ts';
import { takeNoticesAfter, tell } from '../../../store/conversation/news.ts';
import { owesFileWork } from '../../../store/files/checkpoints.ts';
import { forgetCallVerdict, noteResultForHooks } from '../../../store/hooks/triggers.ts';
import type { ToolEvent } from '../../acp/events.ts';
import type { LiveAgent } from '../../acp/live-agent.ts';
import { blockedByHook, runPreToolHooks, runTaskHooks } from '../../hooks/calls.ts';
import { findMcpTool, loadableMcpTools } from '../../mcp/tools.ts';
import type { Decision } from '../../permissions/decide.ts';
import { type Commit, PARKED } from '../../run/agent-run.ts';
import { maskFor } from '../../secrets/secrets.ts';
import { findTool } from '../../tools/index.ts';
import { refusalAsResult, type TeamContext, type Tool } from '../../tools/tool.ts';
import { mergeSubagent, refreshFiles } from '../../worktrees/sync.ts';
import { type AcpAgent, masked } from './acp-agent.ts';
import { commitWithFiles } from './save.ts';

const MOST_DEFERRED = 50;
const OUTCOME_CHARS = 100_000;
/** The agent puts a prefix of its own before each name, and a name may be only so long. */
const MCP_PREFIX = 'mcp__';

interface Ready {
  call: ToolCall;
  tool: Tool;
  input: unknown;
  decision: Decision;
}

/** Rolls back a call that has parked its agent. */
class MustWait extends Error {}

/** The team's MCP servers are reached through Muster, which has their secrets and applies the rules. */
export async function declaredTools({ conversation, mcp }: AcpAgent): Promise<Preamble['tools']> {
  const remote = conversation.preamble.tools.some(({ name }) => name === 'SendMessage')
    ? await loadableMcpTools(mcp)
    : [];
  return [
    ...conversation.preamble.tools,
    ...remote.map(({ declaration }) => ({ ...declaration, name: declaration.name.slice(MCP_PREFIX.length) })),
  ];
}

/** Whatever the call does to the agent's files is done before it hears the result, while it cannot be editing them. */
export async function answerCall(acp: AcpAgent, live: LiveAgent, { name, input, answer }: ToolEvent): Promise<void> {
  const { run, files, session } = acp;
  const reported = [...live.prompt.reports.calls.values()].findLast(({ recorded }) => recorded?.name === name);
  const key = `acp.${randomUUID()}`;
  const call = { key, id: reported?.recorded?.id ?? key, name, input: withDefaults(acp, name, masked(acp, input)) };
  await commitWithFiles(acp, live, () => undefined, { withConversation: false });
  const told = run.agent.notices.length;
  const result = await callAtOnce(acp, call).catch((error: unknown) =>
    error instanceof MustWait ? defer(acp, call) : refusalAsResult(error),
  );
  while (run.holdsLease && owesFileWork(run.agent))
    await (run.agent.incoming ? mergeSubagent : refreshFiles)(run, files);
  if (!run.holdsLease) return answer(result);
  await files.open();
  const notices = await run.commit(({ tx, agent }) => {
    if (!session.deferred.some((other) => other.key === key)) forgetCallVerdict(tx, agent, key);
    return takeNoticesAfter(tx, agent, told);
  });
  answer({ ...result, text: [defuse(maskFor(run.team, result.text)), ...notices.flatMap(noticeBlocks)].join('\n\n') });
}

/** It starts agents of its own kind unless it names another. The server's endpoint wants `team`, so that is let pass. */
function withDefaults({ run: { agent, team } }: AcpAgent, name: string, written: unknown): unknown {
  const input = JsonObject.safeParse(written).data;
  if (!input || !findTool(name)) return written;
  const { team: named, ...rest } = input;
  const startsAgent = name === 'Agent' && !input.resume;
  return { ...(startsAgent && { subagent_type: agent.type }), ...(named === team.name ? rest : input) };
}

async function callAtOnce(acp: AcpAgent, written: ToolCall): Promise<ToolResult> {
  const ready = await prepare(acp, written);
  if (!('tool' in ready)) return ready;
  const { call, tool, decision } = ready;
  if (decision.verdict === 'ask') throw new MustWait();
  const refusal =
    (await acp.permissions.enforce(call, tool.name, decision)) ?? (await runTaskHooks(acp.hooks, call, ready.input));
  if (refusal === PARKED) throw new MustWait();
  return (
    refusal ??
    execute(acp, ready, (_, outcome) => {
      if (outcome === PARKED) throw new MustWait();
      return outcome;
    })
  );
}

async function defer({ run, session }: AcpAgent, call: ToolCall): Promise<ToolResult> {
  const textOf = ({ name, input }: ToolCall): string => canonicalJson([name, input]);
  if (session.deferred.length >= MOST_DEFERRED)
    return { text: `${MOST_DEFERRED} calls are waiting already. End your turn, so that they can run.`, isError: true };
  if (!session.deferred.some((other) => textOf(other) === textOf(call)))
    await run.commit(({ tx }) => saveSession(tx, session, { deferred: [...session.deferred, call] }));
  return { text: noticeText({ kind: 'call-deferred' }) };
}

/** Runs the first of the deferred calls. It may park the agent, and then runs again. */
export async function runDeferredCalls(acp: AcpAgent): Promise<void> {
  const { run, session } = acp;
  const [call, ...later] = session.deferred;
  if (!call) return;
  const finish = async ({ tx, agent }: Commit, outcome: ToolResult | typeof PARKED): Promise<void> => {
    markStarted(tx, agent, call);
    if (outcome === PARKED) return;
    const text = clip(maskFor(tx.team, outcome.text), OUTCOME_CHARS);
    markFinished(tx, agent, call, { ...outcome, text });
    noteResultForHooks(tx, agent, call, outcome.isError ? null : text);
    tell(tx, agent, { kind: 'call-outcome', call: describeCall(call), outcome: text });
    await saveSession(tx, session, { deferred: later });
  };
  const refusal = await runDeferred(acp, call, later, finish).catch(refusalAsResult);
  if (refusal && refusal !== PARKED) await run.commit((commit) => finish(commit, refusal));
}

async function runDeferred(
  acp: AcpAgent,
  written: ToolCall,
  later: ToolCall[],
  finish: (commit: Commit, outcome: ToolResult | typeof PARKED) => Promise<void>,
): Promise<ToolResult | typeof PARKED | null> {
  const { run, permissions, hooks } = acp;
  const ready = await prepare(acp, written);
  if (!('tool' in ready)) return ready;
  const { call, tool, input, decision } = ready;
  const hasStarted = run.agent.startedCall === call.key;
  if (hasStarted && tool.kind !== 'team') return { text: noticeText({ kind: 'call-unfinished' }), isError: true };
  const refusal =
    (hasStarted ? null : await permissions.enforce(call, tool.name, decision)) ??
    (await runTaskHooks(hooks, call, input));
  if (refusal) return refusal;
  if (tool.kind !== 'team') await run.commit(({ tx, agent }) => markStarted(tx, agent, call));
  else if (tool.begin && !hasStarted) await beginAll(acp, later);
  await execute(acp, ready, finish);
  return null;
}

/** Agents that were asked for in one turn work side by side. One that is refused here is refused again in its turn. */
async function beginAll(acp: AcpAgent, calls: ToolCall[]): Promise<void> {
  for (const written of calls.filter(({ name }) => name === 'Agent')) {
    const ready = await prepare(acp, written).catch(refusalAsResult);
    if (!('tool' in ready) || ready.tool.kind !== 'team' || ready.decision.verdict !== 'allow') continue;
    const { tool, input, call } = ready;
    await acp.run.commit((commit) => tool.begin?.(input, contextOf(commit, call))).catch(refusalAsResult);
  }
}

/** Throws a refusal for an unknown tool or bad arguments. */
async function prepare(acp: AcpAgent, written: ToolCall): Promise<Ready | ToolResult> {
  const { tools } = acp.conversation.preamble;
  const isOwn = tools.some(({ name }) => name === written.name);
  const tool = isOwn ? findTool(written.name) : await findMcpTool(acp.mcp, MCP_PREFIX + written.name);
  if (!tool)
    throw invalid(
      `There is no tool ${clip(written.name, 80)}. Yours are: ${tools.map(({ name }) => name).join(', ')}.`,
    );
  const call = { ...written, name: tool.name, input: tool.parse(written.input).repaired };
  const verdict = (await runPreToolHooks(acp.hooks, call)) ?? undefined;
  if (verdict?.decision === 'deny') return blockedByHook('PreToolUse', verdict.reason);
  const { input, access } = tool.parse(verdict?.updatedInput ?? call.input);
  return { call, tool, input, decision: await acp.permissions.decide({ tool: tool.name, input, access }, verdict) };
}

const contextOf = ({ tx, agent }: Commit, call: ToolCall): TeamContext => ({
  tx,
  agent,
  call,
  backgroundOutput: () => '',
});

/** A team tool's effect and `finish` commit together. Any other tool is one of the team's MCP servers. */
async function execute<T>(
  { run, files }: AcpAgent,
  { call, tool, input }: Ready,
  finish: (commit: Commit, outcome: ToolResult | typeof PARKED) => Promise<T> | T,
): Promise<T> {
  const { signal } = run;
  if (tool.kind === 'team') {
    const vetted = (await tool.vet?.(input, { signal, openWorktree: () => files.open() })) ?? input;
    return run.commit(async (commit) =>
      finish(commit, await run.trace.tool(call, () => tool.run(vetted, contextOf(commit, call)))),
    );
  }
  if (tool.kind !== 'outside') throw new Error(`${tool.name} is no tool for another vendor's agent`);
  const context = {
    ...{ worktree: await files.open(), signal, env: {}, hasRoomForImage: () => true, onStart: () => undefined },
    startInBackground: () => Promise.reject(invalid('It cannot run in the background.')),
  };
  const result = await run.trace.tool(call, () => tool.run(input, context));
  return run.commit((commit) => finish(commit, result));
}
