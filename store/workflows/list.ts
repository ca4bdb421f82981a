import { and, eq, gt, inArray } from 'drizzle-orm';
import type { Note, Workflow } from '../../schema/agents/workflow.ts';
import type { Page, PageQuery } from '../../schema/basics/fields.ts';
import { type AgentRow, agents, type WorkflowRow, workflowCalls, workflows } from '../../schema/tables/index.ts';
import { readPage } from '../database/paging.ts';
import type { Reader } from '../store.ts';

type Listed = Pick<WorkflowRow, 'meta' | 'notes'> & { agent: AgentRow; calls: Workflow['calls'] };

export function listWorkflows(db: Reader, teamId: string, page: PageQuery): Promise<Page<Workflow>> {
  const select = async (after: number, limit: number): Promise<Listed[]> => {
    const rows = await db
      .select({ agent: agents, meta: workflows.meta, notes: workflows.notes })
      .from(workflows)
      .innerJoin(agents, eq(agents.id, workflows.agentId))
      .where(and(eq(workflows.teamId, teamId), gt(workflows.agentId, after)))
      .orderBy(workflows.agentId)
      .limit(limit);
    const { workflowId, position, agent, label, phase, error } = workflowCalls;
    const ids = rows.map((row) => row.agent.id);
    const calls = await db
      .select({ workflowId, agent, label, phase, status: agents.status, error })
      .from(workflowCalls)
      .leftJoin(agents, and(eq(agents.teamId, teamId), eq(agents.name, agent)))
      .where(inArray(workflowId, ids))
      .orderBy(position);
    return rows.map((row) => ({
      ...row,
      calls: calls.flatMap(({ workflowId, status, ...call }) =>
        workflowId === row.agent.id ? [{ ...call, status: status ?? 'failed' }] : [],
      ),
    }));
  };
  return readPage(page, select, ({ agent }) => agent.id, workflowView);
}

function workflowView({ agent, meta, notes, calls }: Listed): Workflow {
  const textsOf = (kind: Note['kind']): string[] => notes.filter((note) => note.kind === kind).map(({ text }) => text);
  const entered = textsOf('phase');
  return {
    name: agent.name,
    title: meta?.name ?? null,
    description: agent.description,
    parent: agent.parent,
    status: agent.status,
    phases: [...new Set([...(meta?.phases ?? []), ...entered, ...calls.flatMap(({ phase }) => phase ?? [])])],
    phase: entered.at(-1) ?? null,
    logs: textsOf('log'),
    calls,
    result: agent.result,
    structuredOutput: agent.structuredOutput,
    error: agent.error,
    createdAt: agent.createdAt.toISOString(),
  };
}
