import type { PlanEntry, SessionUpdate } from '@agentclientprotocol/sdk/unstable';
import { saveSession } from '../../../store/acp/sessions.ts';
import { clearCrashRecord } from '../../../store/guards/strikes.ts';
import { recordSpan } from '../../../store/runs/rows.ts';
import { knownCall } from '../../acp/calls.ts';
import { type LiveAgent, releaseSlot } from '../../acp/live-agent.ts';
import { outputOf, type ReportedCall } from '../../acp/reports.ts';
import { noteTouches } from '../../conversation/instructions.ts';
import { commitTurns } from '../../conversation/storage.ts';
import type { AcpAgent } from './acp-agent.ts';
import { commitWithFiles } from './save.ts';
import { recordCall, recordResult } from './transcript.ts';

/** `onText` takes what watchers may be shown at once. */
export async function takeUpdate(
  acp: AcpAgent,
  live: LiveAgent,
  update: SessionUpdate,
  onText: (text: string) => void,
): Promise<void> {
  const { prompt } = live;
  if (acp.program.quirks.signalsFailure?.(update)) prompt.hasFailed = true;
  switch (update.sessionUpdate) {
    case 'agent_message_chunk':
    case 'agent_thought_chunk':
      return onText(prompt.reports.addChunk(update));
    case 'tool_call':
    case 'tool_call_update': {
      const call = prompt.reports.noteCall(update, update.sessionUpdate === 'tool_call');
      return call && followCall(acp, live, call);
    }
    case 'plan':
      return recordPlan(acp, live, update.entries);
    case 'usage_update':
      prompt.context = { tokens: update.used, window: update.size };
      if (update.cost?.currency === 'USD' && update.cost.amount >= 0) live.usd.reported = update.cost.amount;
  }
}

/** A call that is only pending may not have all of its input yet. */
async function followCall(acp: AcpAgent, live: LiveAgent, call: ReportedCall): Promise<void> {
  const { status } = call.fields;
  if (status === 'completed' || status === 'failed') await finishCall(acp, live, call);
  else if (status === 'in_progress' && !call.recorded)
    await commitTurns(acp, (commit) => recordCall(acp, live, commit, call));
}

/** The agent has gone quiet, so its pending calls are as complete as they will be. */
export async function recordPendingCalls(acp: AcpAgent, live: LiveAgent): Promise<void> {
  for (const call of live.prompt.reports.calls.values()) {
    const isUnwritten = JSON.stringify(call.fields.rawInput) === '{}';
    if (!call.recorded && !isUnwritten) await commitTurns(acp, (commit) => recordCall(acp, live, commit, call));
  }
}

async function finishCall(acp: AcpAgent, live: LiveAgent, call: ReportedCall): Promise<void> {
  const { run, files, session } = acp;
  const { prompt, worktree } = live;
  const { accesses } = knownCall(call.fields, worktree.commandRoot);
  const [ms, isError] = [performance.now() - call.startedAt, call.fields.status === 'failed'];
  if (prompt.reports.calls.size === 1) releaseSlot(prompt);
  prompt.hasFinishedCall = true;
  await commitWithFiles(acp, live, async (commit) => {
    const { tx, agent } = commit;
    recordResult(acp, live, commit, call, { text: outputOf(call), isError });
    if (accesses[0]?.kind === 'command') recordSpan(tx, 'commands', ms);
    clearCrashRecord(tx, agent);
    const read = prompt.readByRound.filter((round) => round <= prompt.rounds).length;
    prompt.readByRound.splice(0, read);
    await saveSession(tx, session, { unconfirmed: session.unconfirmed.slice(read), ...(!isError && { nudges: 0 }) });
  });
  await noteTouches(
    run,
    files,
    accesses.map((access) => ({ access })),
  );
}

const MARKS = { pending: '[ ]', in_progress: '[>]', completed: '[x]' };

/** As a call, so that whatever shows calls shows it too. */
function recordPlan(acp: AcpAgent, live: LiveAgent, entries: PlanEntry[]): Promise<void> {
  const steps = entries.map(({ content, status }) => ({ content, status }));
  const text = steps.map(({ content, status }) => `${MARKS[status]} ${content}`).join('\n');
  const done = `${steps.filter(({ status }) => status === 'completed').length} of ${steps.length} done`;
  const description = [done, steps.find(({ status }) => status === 'in_progress')?.content].filter(Boolean).join(': ');
  const fields = { toolCallId: `plan-${acp.run.agent.entries}`, name: 'Plan', rawInput: { description, steps } };
  const call = { fields, terminalOutput: '', startedAt: performance.now() };
  return commitTurns(acp, (commit) => recordResult(acp, live, commit, call, { text }));
}
