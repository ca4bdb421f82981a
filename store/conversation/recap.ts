import { and, eq, inArray, isNull, ne, or } from 'drizzle-orm';
import type { Notice, NoticeOf } from '../../schema/agents/notice.ts';
import { ROLES, roleOf } from '../../schema/agents/roles.ts';
import { clip, firstLine } from '../../schema/basics/text.ts';
import {
  type AgentRow,
  agents,
  approvals,
  type MessageRow,
  messages,
  type TaskRow,
  tasks,
} from '../../schema/tables/index.ts';
import { selectAgents, whereActive } from '../agents/rows.ts';
import { selectApprovals, wherePending } from '../approvals/rows.ts';
import { runningCommands } from '../commands/rows.ts';
import { getTask, selectTasks } from '../tasks/rows.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

const LISTED = 50;
const PLAN_CHARS = { least: 200, most: 4_000 };

/** The first lines, as many as fit in `bytes`. */
function bulleted(lines: string[], bytes = Number.POSITIVE_INFINITY): string {
  const shown: string[] = [];
  let room = bytes;
  for (const line of lines.slice(0, LISTED)) {
    room -= Buffer.byteLength(line);
    if (room < 0) break;
    shown.push(`- ${line}`);
  }
  return [...shown, ...(shown.length < lines.length ? ['- and more'] : [])].join('\n') || 'none';
}

/**
 * Where the team stands, from the records, for an agent whose conversation has restarted. Members, tasks and the texts
 * of plans each get a third of `bytes`. A request is named whatever the room, since only here can its id be found.
 */
export async function recapFor(tx: TeamTx, agent: AgentRow, bytes: number): Promise<NoticeOf<'recap'>> {
  const others = and(or(whereActive, eq(agents.status, 'idle')), ne(agents.id, agent.id));
  const open = await selectTasks(tx, inArray(tasks.status, ['pending', 'in_progress', 'failed']), LISTED + 1);
  const completed = await selectTasks(tx, eq(tasks.status, 'completed'), LISTED + 1);
  return {
    kind: 'recap',
    members: bulleted((await selectAgents(tx, others, LISTED + 1)).map(describeMember), bytes / 3),
    tasks: bulleted([...open, ...completed].map(describeTask), bytes / 3),
    pending: bulleted(await pendingWith(tx, agent, bytes / 3)),
  };
}

/** The task that it holds, and the shape that its answer must have. */
export async function dutiesOf(tx: TeamTx, agent: AgentRow): Promise<Notice[]> {
  const task = agent.taskId === null ? null : await getTask(tx, agent.taskId);
  const notices: Notice[] = [];
  if (agent.outputSchema) notices.push({ kind: 'output-schema', schema: agent.outputSchema });
  if (!task) return notices;
  const { id: taskId, subject, description, outputSchema: schema } = task;
  if (schema && !agent.outputSchema)
    notices.push(roleOf(agent).hasOneJob ? { kind: 'output-schema', schema } : { kind: 'task-output', taskId, schema });
  return [...notices, { kind: 'assignment', taskId, subject, description }];
}

function describeMember({ name, type, role, status, parent, description }: AgentRow): string {
  const kind = ROLES[role].isExternal ? role : `${type} ${role}${parent ? ` of ${parent}` : ''}, ${status}`;
  return `${name} (${kind})${description ? `: ${firstLine(description, 80)}` : ''}`;
}

function describeTask({ id, subject, status, owner, openBlockers }: TaskRow): string {
  const facts = [status, owner && `owner ${owner}`, openBlockers > 0 && 'blocked'].filter(Boolean);
  return `${id} (${facts.join(', ')}): ${firstLine(subject, 80)}`;
}

async function pendingWith(tx: TeamTx, agent: AgentRow, planBytes: number): Promise<string[]> {
  const plans = await selectApprovals(tx, and(wherePending, eq(approvals.reviewer, agent.name)));
  const planChars = Math.min(PLAN_CHARS.most, Math.max(PLAN_CHARS.least, Math.floor(planBytes / plans.length)));
  const commands = await runningCommands(tx, agent);
  const shutdowns = agent.shutdownAt ? await shutdownRequestsTo(tx, agent) : [];
  return [
    ...shutdowns.map(({ sender, requestId }) => `${sender} awaits your shutdown_response, request_id ${requestId}`),
    ...plans.map(({ id, agent: author, content }) => {
      const plan = content.kind === 'plan' ? clip(content.request.plan, planChars) : '';
      return `${author} awaits your plan_approval_response, request_id ${id}, for this plan:\n${plan}`;
    }),
    ...commands.map(({ name, command }) => `Your background command ${name} still runs: ${firstLine(command, 80)}`),
  ];
}

async function shutdownRequestsTo({ db, team }: TeamTx, { name }: AgentRow): Promise<MessageRow[]> {
  const isRequest = and(eq(messages.type, 'shutdown_request'), isNull(messages.returnedAt));
  const requests = await db
    .select()
    .from(messages)
    .where(and(eq(messages.teamId, team.id), eq(messages.recipient, name), isRequest))
    .orderBy(messages.id);
  return requests.slice(-1);
}
