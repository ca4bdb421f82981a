import { USER } from '../../schema/agents/agent.ts';
import { answerEndsTask, roleOf } from '../../schema/agents/roles.ts';
import type { ToolCall } from '../../schema/models/transcript.ts';
import type { HookState, HookTrigger } from '../../schema/project/hook.ts';
import type { AgentRow, TaskRow } from '../../schema/tables/index.ts';
import { peekAtMail } from '../mail/inbox.ts';
import { getTask } from '../tasks/rows.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { hasHooks } from './matching.ts';

export function setHookState(tx: TeamTx, agent: AgentRow, changes: HookState): void {
  tx.updateAgent(agent, { hookState: { ...agent.hookState, ...changes } });
}

/** No hook runs in a transaction. This notes those that are to run after it, and says whether there are any. */
function makeDue(tx: TeamTx, agent: AgentRow, triggers: HookTrigger[], progress: HookState = {}): boolean {
  // A hook's script is among the files under review, and what it prints would reach the reviewer as Muster's own word.
  if (roleOf(agent).reviews) return false;
  const heeded = triggers.filter(({ event, subject }) => hasHooks(tx.team, event, subject));
  if (heeded.length > 0) setHookState(tx, agent, { ...progress, due: [...(agent.hookState.due ?? []), ...heeded] });
  return heeded.length > 0;
}

/** Whether hooks must run before the next step. Asked where mail is delivered, so that no prompt slips past them. */
export async function holdStepForHooks(tx: TeamTx, agent: AgentRow): Promise<boolean> {
  const { hasStarted, restartedBy, lastMessageId = 0 } = agent.hookState;
  const event = 'UserPromptSubmit';
  const triggers: HookTrigger[] = [];
  const isNew = agent.turns === 0 && !hasStarted;
  const source = isNew ? 'startup' : restartedBy;
  if (source && !roleOf(agent).worksForParent)
    triggers.push({ event: 'SessionStart', subject: source, fields: { source } });
  // A prompt that came from no agent's call is a client's.
  const first = isNew && agent.parentCall === null && agent.notices.find((notice) => notice.kind === 'prompt');
  if (first) triggers.push({ event, fields: { prompt: first.text } });
  const unread = hasHooks(tx.team, event) ? await peekAtMail(tx, agent) : [];
  for (const { id, sender, requestId, content } of unread)
    if (sender === USER && requestId === null && id > lastMessageId)
      triggers.push({ event, fields: { prompt: content }, messageId: id });
  return makeDue(tx, agent, triggers, {
    hasStarted: true,
    restartedBy: undefined,
    lastMessageId: unread.at(-1)?.id ?? lastMessageId,
  });
}

/** What SessionStart hooks told the agent has gone with its old conversation, so they run again at its next step. */
export function noteRestartForHooks(tx: TeamTx, agent: AgentRow, restartedBy: HookState['restartedBy']): void {
  if (hasHooks(tx.team, 'SessionStart', restartedBy)) setHookState(tx, agent, { restartedBy });
}

/** Whether hooks must see the end of this turn before anything follows from it. */
export async function holdEndForHooks(tx: TeamTx, agent: AgentRow): Promise<boolean> {
  const { endedAt, blocks } = agent.hookState;
  if (endedAt === agent.turns) return false;
  const event = roleOf(agent).stopHook;
  const fields = { stop_hook_active: Boolean(blocks?.[event]), last_assistant_message: agent.result ?? '' };
  const triggers: HookTrigger[] = [{ event, fields, ...(event === 'SubagentStop' && { subject: agent.type }) }];
  if (agent.taskId !== null && answerEndsTask(agent) && hasHooks(tx.team, 'TaskCompleted'))
    triggers.unshift(taskTrigger('TaskCompleted', await getTask(tx, agent.taskId)));
  return makeDue(tx, agent, triggers, { endedAt: agent.turns });
}

export function taskTrigger(
  event: 'TaskCreated' | 'TaskCompleted',
  { id, subject, description }: Pick<TaskRow, 'id' | 'subject' | 'description'>,
): HookTrigger {
  return { event, fields: { task_id: String(id), task_subject: subject, task_description: description } };
}

export function callTrigger(event: 'PreToolUse' | 'PostToolUse', call: ToolCall, response?: string): HookTrigger {
  const tool = call.name === 'Task' ? 'Agent' : call.name;
  const fields = { tool_name: tool, tool_input: call.input, tool_use_id: call.id, tool_response: response };
  return { event, subject: tool, fields };
}

export function forgetCallVerdict(tx: TeamTx, agent: AgentRow, key: string): void {
  const { [key]: spent, ...verdicts } = agent.hookState.verdicts ?? {};
  if (spent) setHookState(tx, agent, { verdicts });
}

/** A call has its result. `output` is null when it failed. */
export function noteResultForHooks(tx: TeamTx, agent: AgentRow, call: ToolCall, output: string | null): void {
  forgetCallVerdict(tx, agent, call.key);
  if (output !== null) makeDue(tx, agent, [callTrigger('PostToolUse', call, output)]);
}
