// Runs the calls that are cleared, each in the way that its kind needs to survive a crash.
import pLimit from 'p-limit';
import { noticeText } from '../../../prompts/index.ts';
import type { ToolCall, ToolResult } from '../../../schema/models/transcript.ts';
import { registerCommand } from '../../../store/agents/commands.ts';
import { owesFileWork, recordCheckpoint } from '../../../store/agents/files.ts';
import { recordRefusals } from '../../../store/agents/refused-files.ts';
import { clearCrashRecord, markStarted } from '../../../store/agents/steps.ts';
import type { Worktree } from '../../../workspace/worktree/worktree.ts';
import { noteTouches } from '../../conversation/instructions.ts';
import { policyOfRun } from '../../permissions/authorize.ts';
import { hiddenGlobs } from '../../permissions/decide.ts';
import type { AgentRun, Commit } from '../../run/agent-run.ts';
import { variablesFor } from '../../secrets/variables.ts';
import { type OutsideContext, PARKED, type TeamContext } from '../../tools/tool.ts';
import { openForReading, openWorktree, takeCheckpoint } from '../../worktrees/agent-worktree.ts';
import { withUnsaved } from '../../worktrees/unsaved.ts';
import { loadableTools } from './agent-tools.ts';
import { clearCall, isKind, leading, type Ready } from './prepare-call.ts';
import { appendResults, refusalAsResult } from './results.ts';
import { runConsultingCall } from './small-model-call.ts';

const PARALLEL_READS = 8;

/** Runs the first of a turn's remaining calls, together with the neighbours that may overlap with it. */
export async function runNextCalls(run: AgentRun, calls: ToolCall[]): Promise<void> {
  const [call, ...later] = calls;
  if (!call) return;
  const next = await clearCall(run, call);
  if (next === PARKED) return;
  if (!('tool' in next)) return commitResults(run, [[call, next]]);

  if (isKind(next, 'read')) return runReads(run, [next, ...(await leading(run, later, 'read'))]);
  if (isKind(next, 'model')) return runConsultingCall(run, next);
  if (isKind(next, 'team'))
    return runTeamCall(run, next, next.tool.begin ? [next, ...(await leading(run, later, 'team'))] : []);
  await noteTouches(run, [next]);
  if (isKind(next, 'file'))
    return runOnFiles(
      run,
      next.call,
      (worktree) => run.trace.tool(call, () => next.tool.run(next.input, { worktree, signal: run.signal })),
      false,
    );
  if (isKind(next, 'outside')) return runOutsideCall(run, next);
}

function commitResults(run: AgentRun, results: [ToolCall, ToolResult][]): Promise<void> {
  return run.commit((commit) => {
    clearCrashRecord(commit.tx, commit.agent);
    appendResults(commit, results);
  });
}

async function runReads(run: AgentRun, reads: Ready<'read'>[]): Promise<void> {
  await noteTouches(run, reads);
  const context = {
    worktree: await openForReading(run),
    signal: run.signal,
    hidden: hiddenGlobs(policyOfRun(run)),
    loadableTools: () => loadableTools(run),
  };
  const results = await pLimit(PARALLEL_READS).map(
    reads,
    async ({ call, tool, input }): Promise<[ToolCall, ToolResult]> => [
      call,
      await run.trace.tool(call, () => tool.run(input, context)).catch(refusalAsResult),
    ],
  );
  const images: string[] = [];
  for (const entry of results) {
    const { image } = entry[1];
    if (!image) continue;
    if (run.conversation.hasRoomForImages([...images, image.base64])) images.push(image.base64);
    else
      entry[1] = {
        text: 'This conversation has no room for another image. A subagent can look at it for you.',
        isError: true,
      };
  }
  await run.loadTools(results.flatMap(([, { loads = [] }]) => loads));
  await commitResults(run, results);
}

/** The files are in the hub before the result that speaks of them commits. */
async function runOnFiles(
  run: AgentRun,
  call: ToolCall,
  work: (worktree: Worktree) => Promise<ToolResult>,
  isCommand: boolean,
): Promise<void> {
  const worktree = await openWorktree(run);
  worktree.isUnsettled = true;
  const result = await work(worktree).catch(refusalAsResult);
  const { snapshot, unsaved } = await takeCheckpoint(run, worktree, isCommand);
  await run.commit((commit) => {
    recordCheckpoint(commit.tx, commit.agent, snapshot);
    recordRefusals(commit.tx, commit.agent, unsaved.allRefused);
    clearCrashRecord(commit.tx, commit.agent);
    appendResults(commit, [[call, withUnsaved(result, unsaved)]]);
  });
}

function runOutsideCall(run: AgentRun, { call, tool, input }: Ready<'outside'>): Promise<void> {
  if (run.agent.startedCall === call.key) {
    return run.commit((commit) =>
      appendResults(commit, [[call, { text: noticeText({ kind: 'call-interrupted' }), isError: true }]]),
    );
  }
  const work = async (worktree: Worktree): Promise<ToolResult> => {
    await run.commit(({ tx, agent }) => markStarted(tx, agent, call));
    return run.trace.tool(call, () => tool.run(input, outsideContext(run, worktree)));
  };
  return runOnFiles(run, call, work, true);
}

function outsideContext(run: AgentRun, worktree: Worktree): OutsideContext {
  const { life, team, agent, signal } = run;
  return {
    worktree,
    signal,
    env: variablesFor(team, 'command'),
    startInBackground: (command, timeoutMs) =>
      life.background.start({ team, agentId: agent.id, command, timeoutMs, worktree }, () =>
        run.commit(({ tx, agent }) => registerCommand(tx, agent, life.id, command)),
      ),
  };
}

/** A refusal rolls the whole transaction back, so a team call never half happens. */
async function runTeamCall(
  run: AgentRun,
  { call, tool, input: written }: Ready<'team'>,
  neighbours: Ready<'team'>[],
): Promise<void> {
  const vetting = { signal: run.signal, openWorktree: () => openWorktree(run) };
  let input: unknown;
  try {
    input = (await tool.vet?.(written, vetting)) ?? written;
  } catch (error) {
    return commitResults(run, [[call, refusalAsResult(error)]]);
  }
  await beginOverlapping(run, neighbours);
  const attempt = async (commit: Commit): Promise<void> => {
    if (owesFileWork(commit.agent)) return;
    markStarted(commit.tx, commit.agent, call);
    const outcome = await run.trace.tool(call, () => tool.run(input, teamContext(run, commit, call)));
    clearCrashRecord(commit.tx, commit.agent);
    if (outcome !== PARKED) appendResults(commit, [[call, outcome]]);
  };
  await run.commit(attempt).catch((error: unknown) => commitResults(run, [[call, refusalAsResult(error)]]));
}

/** Starts a row of Agent calls before the first of them parks. One that is refused here is refused again in its turn. */
async function beginOverlapping(run: AgentRun, calls: Ready<'team'>[]): Promise<void> {
  const row = calls.filter(({ call }) => !run.begunCalls.has(call.key));
  if (row.length < 2) return;
  for (const { call, tool, input } of row) {
    await run.commit((commit) => tool.begin?.(input, teamContext(run, commit, call))).catch(refusalAsResult);
    run.begunCalls.add(call.key);
  }
}

function teamContext(run: AgentRun, { tx, agent }: Commit, call: ToolCall): TeamContext {
  return { tx, agent, call, background: run.life.background };
}
