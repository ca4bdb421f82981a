import { hash } from 'node:crypto';
import { invalid, MusterError } from '../../schema/basics/errors.ts';
import { DEFAULT_TYPE } from '../../schema/project/agent-types.ts';
import type { WorkflowCallRow } from '../../schema/tables/index.ts';
import { owesFileWork } from '../../store/files/checkpoints.ts';
import { collectAnswers, type NewCall, refuseCall, startCall } from '../../store/workflows/calls.ts';
import { awaitOrFinish, failWorkflow, readWorkflow, recordNotes } from '../../store/workflows/lifecycle.ts';
import { PARKED } from '../run/agent-run.ts';
import type { Trace } from '../scripts/interpreter.ts';
import { readMeta, readRequest, readReturned } from '../scripts/reading.ts';
import { replay } from '../scripts/replay.ts';
import { refusalAsResult } from '../tools/tool.ts';
import type { DriverContext, StartDriver } from './driver.ts';

const digestOf = (json: string): string => hash('sha256', json, 'base64url');

/** A script, which starts agents and waits for their answers. It has no model, and so nothing to do but take a step. */
export const startWorkflowDriver: StartDriver = async (context) => ({
  hasOpenCalls: () => false,
  advance: () => advanceWorkflow(context),
});

/**
 * A workflow's step. No engine is kept between steps: the script runs again from its start, gets the recorded answers
 * in the recorded order, and whatever it then asks for beyond its journal is new. A crash thus needs no handling.
 */
async function advanceWorkflow(context: DriverContext): Promise<void> {
  const { run } = context;
  // An answer counts only once its agent's files are merged, so that the next stage starts from them.
  const journal = await run.commit(({ tx, agent }) => (owesFileWork(agent) ? null : collectAnswers(tx, agent)));
  if (!journal) return;
  const { program } = await readWorkflow(run.db, run.agent);
  const trace = await replay({ ...program, answers: answersIn(journal) }, run.signal);
  try {
    await follow(context, trace, journal);
  } catch (error) {
    const { text } = refusalAsResult(error);
    await run.commit(({ tx, agent }) => failWorkflow(tx, agent, text));
  }
}

function answersIn(journal: WorkflowCallRow[]): { position: number; json: string }[] {
  return journal
    .flatMap(({ turn, position, answer }) => (turn === null ? [] : [{ turn, position, json: answer ?? 'null' }]))
    .sort((a, b) => a.turn - b.turn);
}

async function follow(context: DriverContext, trace: Trace, journal: WorkflowCallRow[]): Promise<void> {
  const { run } = context;
  const meta = readMeta(trace.meta);
  await run.commit(({ tx, agent }) => recordNotes(tx, agent, meta, trace.notes));
  if (trace.error !== undefined) throw invalid(trace.error);
  if (journal.some(({ position, digest }) => digest !== digestOf(trace.calls[position] ?? '')))
    throw invalid('Its script made other calls when it ran again, so it cannot go on.');

  for (const [position, json] of [...trace.calls.entries()].slice(journal.length)) {
    const call = { position, digest: digestOf(json) };
    const outcome = await makeCall(context, call, json).catch((error: unknown) => {
      const { text } = refusalAsResult(error);
      return run.commit(({ tx, agent }) => refuseCall(tx, agent, call, text));
    });
    if (outcome === PARKED) return;
  }
  const returned = trace.returned === undefined ? null : { value: readReturned(trace.returned) };
  await run.commit(({ tx, agent }) => awaitOrFinish(tx, agent, returned));
}

/** It meets the same rules as its caller's own Agent call would, so a script is no way around one. */
async function makeCall(
  { run, permissions }: DriverContext,
  call: NewCall,
  json: string,
): Promise<typeof PARKED | undefined> {
  const request = await readRequest(json);
  const { prompt, label: description, agentType: subject = DEFAULT_TYPE, model } = request;
  const input = { description, prompt, subagent_type: subject, model };
  const asToolCall = { key: `agent.${call.position}`, id: run.agent.parentToolUseId ?? '', name: 'Agent', input };
  const decision = await permissions.decide({ tool: 'Agent', input, access: { kind: 'team', subject } });
  const refusal = await permissions.enforce(asToolCall, 'Agent', decision);
  if (refusal === PARKED) return PARKED;
  if (refusal) throw new MusterError('forbidden', refusal.text);
  await run.commit(({ tx, agent }) => startCall(tx, agent, call, request, asToolCall));
  return undefined;
}
