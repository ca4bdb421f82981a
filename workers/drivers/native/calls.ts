// Runs the calls that are allowed, each in the way that its kind needs to survive a crash.

import pLimit from 'p-limit';
import { noticeText } from '../../../prompts/index.ts';
import type { ToolCall, ToolResult } from '../../../schema/models/transcript.ts';
import { markStarted } from '../../../store/conversation/calls.ts';
import { owesFileWork, recordCheckpoint } from '../../../store/files/checkpoints.ts';
import { recordRefusals } from '../../../store/files/refused.ts';
import { clearCrashRecord } from '../../../store/guards/strikes.ts';
import { recordSpan } from '../../../store/runs/rows.ts';
import { NO_SLOT } from '../../../workspace/process/command-slots.ts';
import type { Worktree } from '../../../workspace/worktree/worktree.ts';
import { noteTouches } from '../../conversation/instructions.ts';
import { appendResults } from '../../conversation/results.ts';
import { commitTurns, loadTools } from '../../conversation/storage.ts';
import { hiddenGlobs } from '../../permissions/decide.ts';
import { type Commit, PARKED } from '../../run/agent-run.ts';
import { variablesFor } from '../../secrets/secrets.ts';
import { type OutsideContext, type ReadContext, refusalAsResult, type TeamContext } from '../../tools/tool.ts';
import type { AgentWorktree } from '../../worktrees/agent-worktree.ts';
import { withUnsaved } from '../../worktrees/unsaved.ts';
import { loadableTools } from './agent-tools.ts';
import type { NativeAgent } from './native-agent.ts';
import { isKind, prepareAhead, prepareCall, type Ready } from './prepare-call.ts';
import { runSmallModelCall } from './small-model-call.ts';

const PARALLEL_READS = 8;
const NO_ROOM_FOR_IMAGE: ToolResult = {
  text: 'This conversation has no room for another image. A subagent can look at it for you.',
  isError: true,
};

/** Runs the first of a turn's remaining calls, together with the neighbours that may overlap with it. */
export async function runNextCalls(native: NativeAgent): Promise<void> {
  const [call, ...later] = native.conversation.pendingCalls();
  if (!call) return;
  const next = await prepareCall(native, call);
  if (next === PARKED) return;
  if (!('tool' in next)) return commitResults(native, [[call, next]]);
  if (isKind(next, 'read')) return runReads(native, [next, ...(await prepareAhead(native, later, 'read'))]);
  if (isKind(next, 'model')) return runSmallModelCall(native, next);
  if (isKind(next, 'team'))
    return runTeamCall(native, next, next.tool.begin ? [next, ...(await prepareAhead(native, later, 'team'))] : []);
  await noteTouches(native.run, native.files, [next]);
  if (isKind(next, 'file')) return runFileCall(native, next);
  if (isKind(next, 'outside')) return runOutsideCall(native, next);
}

function commitResults(native: NativeAgent, results: [ToolCall, ToolResult][]): Promise<void> {
  return commitTurns(native, (commit) => {
    clearCrashRecord(commit.tx, commit.agent);
    appendResults(commit, results);
  });
}

async function runReads(native: NativeAgent, reads: Ready<'read'>[]): Promise<void> {
  const { run, files, permissions, conversation } = native;
  await noteTouches(run, files, reads);
  const context: ReadContext = {
    worktree: await files.openForReading(
      reads.flatMap(({ access }) => (access.kind === 'read' ? (access.within ?? access.path) : [])),
    ),
    signal: run.signal,
    hidden: hiddenGlobs(permissions.policy),
    loadableTools: () => loadableTools(native),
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
    if (conversation.hasRoomForImages([...images, image.base64])) images.push(image.base64);
    else entry[1] = NO_ROOM_FOR_IMAGE;
  }
  const declarations = results.flatMap(([, { loads = [] }]) => loads);
  await loadTools(native, declarations);
  await commitResults(native, results);
}

const worktreeFor = ({ files }: NativeAgent, { access }: Ready): Promise<Worktree> =>
  access.kind === 'edit' ? files.openForWriting(access) : files.open();

/** The files are in the hub before the result that speaks of them commits. */
async function runOnFiles(
  native: NativeAgent,
  { call, tool, access }: Ready,
  worktree: Worktree,
  work: () => Promise<ToolResult>,
): Promise<void> {
  worktree.expectChanges();
  const startedAt = performance.now();
  const result = await work().catch(refusalAsResult);
  const endedAt = performance.now();
  const { snapshot, unsaved } = await native.files.checkpoint(worktree, tool.kind === 'outside');
  await commitTurns(native, (commit) => {
    recordCheckpoint(commit.tx, commit.agent, snapshot);
    recordRefusals(commit.tx, commit.agent, unsaved.allRefused);
    clearCrashRecord(commit.tx, commit.agent);
    if (access.kind === 'command') recordSpan(commit.tx, 'commands', endedAt - startedAt, performance.now() - endedAt);
    appendResults(commit, [[call, withUnsaved(result, unsaved)]]);
  });
}

async function runFileCall(native: NativeAgent, ready: Ready<'file'>): Promise<void> {
  const { trace, signal } = native.run;
  const { call, tool, input } = ready;
  const worktree = await worktreeFor(native, ready);
  return runOnFiles(native, ready, worktree, () => trace.tool(call, () => tool.run(input, { worktree, signal })));
}

async function runOutsideCall(native: NativeAgent, ready: Ready<'outside'>): Promise<void> {
  const { run, files, conversation, commands } = native;
  const { call, tool, input } = ready;
  if (run.agent.startedCall === call.key) {
    const interrupted = { text: noticeText({ kind: 'call-interrupted' }), isError: true };
    return commitTurns(native, (commit) => appendResults(commit, [[call, interrupted]]));
  }
  const worktree = await worktreeFor(native, ready);
  // The wait comes before the start is recorded, so a call that is cut short in the queue still runs later.
  const slot = tool.slotFor ? await commands.takeForCall(run, tool.slotFor(input)) : NO_SLOT;
  if (!slot) return;
  let isInBackground = false;
  const work = async (): Promise<ToolResult> => {
    await run.commit(({ tx, agent }) => markStarted(tx, agent, call));
    const context: OutsideContext = {
      worktree,
      signal: run.signal,
      env: variablesFor(run.team, 'command'),
      hasRoomForImage: (base64) => conversation.hasRoomForImages([base64]),
      onStart: slot.onStart,
      async startInBackground(command, timeoutMs) {
        const name = await files.startInBackground(worktree, command, timeoutMs, slot);
        isInBackground = true;
        return name;
      },
    };
    return run.trace.tool(call, () => tool.run(input, context));
  };
  return runOnFiles(native, ready, worktree, () => work().finally(() => isInBackground || slot.release()));
}

/** A refusal rolls the whole transaction back, so a team call never half happens. */
async function runTeamCall(
  native: NativeAgent,
  { call, tool, input: written }: Ready<'team'>,
  neighbours: Ready<'team'>[],
): Promise<void> {
  const { run, files } = native;
  const refuse = (error: unknown): Promise<void> => commitResults(native, [[call, refusalAsResult(error)]]);
  let input: unknown;
  try {
    input = (await tool.vet?.(written, { signal: run.signal, openWorktree: () => files.open() })) ?? written;
  } catch (error) {
    return refuse(error);
  }
  await beginOverlapping(native, neighbours);
  await commitTurns(native, async (commit) => {
    if (owesFileWork(commit.agent)) return;
    markStarted(commit.tx, commit.agent, call);
    const outcome = await run.trace.tool(call, () => tool.run(input, teamContext(files, commit, call)));
    clearCrashRecord(commit.tx, commit.agent);
    if (outcome !== PARKED) appendResults(commit, [[call, outcome]]);
  }).catch(refuse);
}

/** Starts a row of Agent calls before the first of them parks. One that is refused here is refused again in its turn. */
async function beginOverlapping({ run, files, begunCalls }: NativeAgent, calls: Ready<'team'>[]): Promise<void> {
  const row = calls.filter(({ call }) => !begunCalls.has(call.key));
  if (row.length < 2) return;
  for (const { call, tool, input } of row) {
    await run.commit((commit) => tool.begin?.(input, teamContext(files, commit, call))).catch(refusalAsResult);
    begunCalls.add(call.key);
  }
}

function teamContext(files: AgentWorktree, { tx, agent }: Commit, call: ToolCall): TeamContext {
  return { tx, agent, call, backgroundOutput: (name) => files.backgroundOutput(name) };
}
