import { and, eq, inArray } from 'drizzle-orm';
import { hasEnded, isActive } from '../../schema/agents/agent.ts';
import { type AgentRequest, WORKFLOW_LIMITS } from '../../schema/agents/workflow.ts';
import { clip, firstLine } from '../../schema/basics/text.ts';
import type { ToolCall } from '../../schema/models/transcript.ts';
import { type AgentRow, agents, type WorkflowCallRow, workflowCalls } from '../../schema/tables/index.ts';
import { selectAgents } from '../agents/rows.ts';
import { spawnChild } from '../agents/spawn.ts';
import { tell } from '../conversation/news.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

export type NewCall = Pick<WorkflowCallRow, 'position' | 'digest'>;

const DESCRIPTION_CHARS = 72;

export function readJournal(tx: TeamTx, workflow: AgentRow): Promise<WorkflowCallRow[]> {
  return tx.db
    .select()
    .from(workflowCalls)
    .where(eq(workflowCalls.workflowId, workflow.id))
    .orderBy(workflowCalls.position);
}

/** The agent and its line in the journal commit together, so none is started twice. */
export async function startCall(
  tx: TeamTx,
  workflow: AgentRow,
  entry: NewCall,
  { prompt, label, phase, schema, model, effort, agentType }: AgentRequest,
  call: ToolCall,
): Promise<void> {
  const description = label ?? firstLine(prompt, DESCRIPTION_CHARS);
  const child = await spawnChild(tx, workflow, {
    call,
    description,
    prompt,
    model,
    type: agentType,
    background: false,
  });
  tx.updateAgent(child, { effort: effort ?? child.effort, outputSchema: schema ?? null });
  if (schema) tell(tx, child, { kind: 'output-schema', schema });
  await tx.insert(workflowCalls).values({ ...entry, workflowId: workflow.id, label, phase, agent: child.name });
}

export async function refuseCall(tx: TeamTx, workflow: AgentRow, entry: NewCall, error: string): Promise<void> {
  await tx.insert(workflowCalls).values({ ...entry, workflowId: workflow.id, error });
}

/** The calls that are over, with their outcomes, and have no turn yet. */
export async function unansweredCalls(
  tx: TeamTx,
  journal: WorkflowCallRow[],
): Promise<[WorkflowCallRow, Partial<WorkflowCallRow>][]> {
  const open = journal.filter(({ turn }) => turn === null);
  const names = open.flatMap(({ agent }) => agent ?? []);
  const children = await selectAgents(tx, inArray(agents.name, names));
  return open.flatMap((call) => {
    const child = children.find(({ name }) => name === call.agent);
    return child && isActive(child) ? [] : [[call, child ? outcomeOf(child) : {}]];
  });
}

function outcomeOf(child: AgentRow): Partial<WorkflowCallRow> {
  if (hasEnded(child)) return { error: `It ${child.status}: ${child.error}` };
  if (child.handoverConflict) {
    const { files, ref } = child.handoverConflict;
    return { error: `Its changes conflict with another agent's in ${files}, and are at ${ref}.` };
  }
  const answer = child.outputSchema ? child.structuredOutput : clip(child.result ?? '', WORKFLOW_LIMITS.answerChars);
  return { answer: JSON.stringify(answer) };
}

/** Fixes for good what each call that is over yields, and when. Returns the whole journal. */
export async function collectAnswers(tx: TeamTx, workflow: AgentRow): Promise<WorkflowCallRow[]> {
  const journal = await readJournal(tx, workflow);
  let turn = journal.filter((call) => call.turn !== null).length;
  for (const [call, outcome] of await unansweredCalls(tx, journal)) {
    const changes = { ...outcome, turn: turn++ };
    Object.assign(call, changes);
    await tx
      .update(workflowCalls)
      .set(changes)
      .where(and(eq(workflowCalls.workflowId, workflow.id), eq(workflowCalls.position, call.position)));
  }
  return journal;
}
