// A workflow is a subagent of its caller, and the parent of the agents that it starts. So leases, pausing, stopping,
// waiting and the handing over of files all work for it as they do for any agent.

import { eq } from 'drizzle-orm';
import { type Note, WORKFLOW_LIMITS, type WorkflowMeta } from '../../schema/agents/workflow.ts';
import { clip, listSome } from '../../schema/basics/text.ts';
import type { ToolCall } from '../../schema/models/transcript.ts';
import { type AgentRow, type WorkflowCallRow, type WorkflowRow, workflows } from '../../schema/tables/index.ts';
import { rest } from '../agents/conclude.ts';
import { failAgent } from '../agents/end.ts';
import { activeSubagents, findAgent } from '../agents/rows.ts';
import { assertMayNest, countSpawn, freeName, insertAgent, start } from '../agents/spawn.ts';
import { park } from '../agents/transitions.ts';
import { owesFileWork, shareRefs } from '../files/checkpoints.ts';
import { clearCrashRecord } from '../guards/strikes.ts';
import { only, type Reader } from '../store.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { readJournal, unansweredCalls } from './calls.ts';

const WORKFLOW_TYPE = 'workflow';
const MAILED = { troubles: 20, troubleChars: 500, logs: 20 };

export async function startWorkflow(
  tx: TeamTx,
  caller: AgentRow,
  call: ToolCall,
  { description, ...program }: WorkflowRow['program'] & { description?: string },
): Promise<AgentRow> {
  assertMayNest(caller);
  countSpawn(tx);
  const workflow = await insertAgent(tx, {
    name: await freeName(tx, WORKFLOW_TYPE),
    role: 'subagent',
    driver: 'workflow',
    type: { name: WORKFLOW_TYPE, readOnly: false },
    description,
    parent: caller,
    parentCall: call.key,
    parentToolUseId: call.id,
    model: caller.model,
    permissionMode: caller.permissionMode,
  });
  // It is no level of its own: its agents nest as deep as the caller's would.
  tx.updateAgent(workflow, { depth: caller.depth });
  await tx.insert(workflows).values({ agentId: workflow.id, teamId: tx.team.id, program, notes: [] });
  start(tx, workflow);
  return workflow;
}

export async function readWorkflow(db: Reader, workflow: AgentRow): Promise<WorkflowRow> {
  return only(await db.select().from(workflows).where(eq(workflows.agentId, workflow.id)));
}

/** Every replay repeats the notes of the one before, so only those beyond them are news. */
export async function recordNotes(tx: TeamTx, workflow: AgentRow, meta: WorkflowMeta, notes: Note[]): Promise<void> {
  const known = await readWorkflow(tx.db, workflow);
  if (known.meta === null) {
    const description = workflow.description ?? meta.description ?? meta.name ?? null;
    tx.updateAgent(workflow, { description });
    tx.emit('workflow.started', { title: meta.name ?? null, description, phases: meta.phases ?? [] }, workflow.name);
  } else if (notes.length <= known.notes.length) {
    return;
  }
  for (const { kind, text } of notes.slice(known.notes.length)) {
    if (kind === 'phase') tx.emit('workflow.phase', { phase: text }, workflow.name);
    else tx.emit('workflow.log', { text }, workflow.name);
  }
  await tx.update(workflows).set({ meta, notes }).where(eq(workflows.agentId, workflow.id));
}

/** Does neither when something has come in since the script ran, which must then run again. */
export async function awaitOrFinish(
  tx: TeamTx,
  workflow: AgentRow,
  returned: { value: unknown } | null,
): Promise<void> {
  clearCrashRecord(tx, workflow);
  if (owesFileWork(workflow) || (await unansweredCalls(tx, await readJournal(tx, workflow))).length > 0) return;
  const awaited = (await activeSubagents(tx, workflow)).map(({ name }) => name);
  if (awaited.length > 0) return park(tx, workflow, { on: 'subagents', for: listSome(awaited) });
  if (!returned) return failWorkflow(tx, workflow, 'Its script waits for a promise that nothing will settle.');

  const { value } = returned;
  const text = clip(typeof value === 'string' ? value : JSON.stringify(value), WORKFLOW_LIMITS.answerChars);
  tx.updateAgent(workflow, { structuredOutput: value, result: await withTroublesAndLog(tx, workflow, text) });
  await rest(tx, workflow);
}

export async function failWorkflow(tx: TeamTx, workflow: AgentRow, cause: string): Promise<void> {
  const answered = (await readJournal(tx, workflow)).flatMap(({ agent, answer }) => (agent && answer ? [agent] : []));
  const salvage = answered.length > 0 ? `\n\nTaskOutput still has the answers of ${listSome(answered)}.` : '';
  await failAgent(tx, workflow, { code: 'script', message: await withTroublesAndLog(tx, workflow, cause + salvage) });
}

/** A script may well filter out its nulls, so the caller hears of them from here. It gets the refs that they name. */
async function withTroublesAndLog(tx: TeamTx, workflow: AgentRow, text: string): Promise<string> {
  const caller = await findAgent(tx, workflow.parent);
  if (caller) shareRefs(tx, caller, workflow.refs);
  const troubles = (await readJournal(tx, workflow)).filter(({ error }) => error !== null);
  const logs = (await readWorkflow(tx.db, workflow)).notes.filter(({ kind }) => kind === 'log');
  const section = (title: string, lines: string[]): string[] =>
    lines.length === 0 ? [] : [[title, ...lines.map((line) => `- ${line}`)].join('\n')];
  return [
    text,
    ...section(`Calls that gave null: ${troubles.length}`, troubles.slice(0, MAILED.troubles).map(describeTrouble)),
    ...section(
      'The end of its log:',
      logs.slice(-MAILED.logs).map((note) => note.text),
    ),
  ].join('\n\n');
}

const describeTrouble = ({ agent, position, label, error }: WorkflowCallRow): string =>
  clip(`${agent ?? `call ${position + 1}`}${label ? ` (${label})` : ''}: ${error}`, MAILED.troubleChars);
