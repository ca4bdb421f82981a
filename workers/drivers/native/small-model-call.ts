import { cleanText, mapStrings } from '../../../schema/basics/text.ts';
import type { Block, ToolCall, ToolResult } from '../../../schema/models/transcript.ts';
import { markStarted } from '../../../store/conversation/calls.ts';
import { endSmallModelCall, pauseSmallModelCall } from '../../../store/conversation/replies.ts';
import { withAnySignal } from '../../../workspace/async/any-signal.ts';
import { appendResults } from '../../conversation/results.ts';
import { commitTurns, type TurnCommit } from '../../conversation/storage.ts';
import { refusalAsResult } from '../../tools/tool.ts';
import { askModel } from './model-call.ts';
import type { NativeAgent } from './native-agent.ts';
import type { Ready } from './prepare-call.ts';

const MOST_PAUSES = 3;

/**
 * Runs a tool that asks the small model. Until it has a result the call stays pending, and runs again: after a crash,
 * after a wait for budget or a retry, and after a reply that the API paused, which is stored so that it is paid for once.
 */
export async function runSmallModelCall(native: NativeAgent, { call, tool, input }: Ready<'model'>): Promise<void> {
  const { run, provider, draining } = native;
  await run.commit(({ tx, agent }) => markStarted(tx, agent, call));
  const { pausedAside } = run.agent.replyTrouble;
  const { content: paused, pauses } = pausedAside?.call === call.key ? pausedAside : { content: [], pauses: 0 };
  const outcome = await withAnySignal([run.signal, draining], (signal) =>
    run.trace.tool(call, () => tool.run(input, { team: run.team, provider, paused, signal })),
  ).catch(refusalAsResult);
  if (!('call' in outcome)) return commitTurns(native, (commit) => finish(commit, call, outcome));

  const { prompt } = outcome.call;
  const resumed = { role: 'assistant' as const, content: paused.filter(canBeSentBack) };
  const turns = resumed.content.length > 0 ? [...prompt.turns, resumed] : prompt.turns;
  await askModel(native, { ...outcome.call, prompt: { ...prompt, turns } }, (commit, reply) => {
    if (!reply.ok)
      return finish(commit, call, { text: `${tool.name}'s model failed: ${reply.message}`, isError: true });
    const content = [...paused, ...mapStrings(reply.content, cleanText)];
    if (reply.stopReason !== 'pause_turn' || pauses === MOST_PAUSES)
      return finish(commit, call, outcome.conclude({ content, stopReason: reply.stopReason }));
    return pauseSmallModelCall(commit.tx, commit.agent, { call: call.key, content, pauses: pauses + 1 });
  });
}

const canBeSentBack = (block: Block): boolean => block.type !== 'text' || block.text.trim() !== '';

function finish(commit: TurnCommit, call: ToolCall, result: ToolResult): void {
  endSmallModelCall(commit.tx, commit.agent);
  appendResults(commit, [[call, result]]);
}
