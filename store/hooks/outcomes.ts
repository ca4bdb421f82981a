import { type CallVerdict, HOOK_LIMITS, type HookEvent, type HookTrigger } from '../../schema/project/hook.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import { failAgent } from '../agents/end.ts';
import { continueTurn, tell, withdrawNotices } from '../conversation/news.ts';
import { refuseMail } from '../mail/inbox.ts';
import { warn } from '../teams/warnings.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { setHookState } from './triggers.ts';

/** What the hooks of one trigger said, taken together. */
export interface HookOutcome {
  /** Why they object. */
  objection: string | null;
  /** Why one of them answered `continue: false`. */
  halt: string | null;
  context: string[];
  warnings: string[];
}

export const endsTurn = (event: HookEvent): boolean => ['Stop', 'SubagentStop', 'TeammateIdle'].includes(event);

/** Records what means the same wherever hooks have run. False when they have ended the agent. */
export async function recordOutcome(
  tx: TeamTx,
  agent: AgentRow,
  event: HookEvent,
  { objection, halt, context, warnings }: HookOutcome,
): Promise<boolean> {
  for (const message of warnings) warn(tx, `${event} hook`, message);
  // The agent is about to stop anyway, and context alone is no reason for another step.
  if (endsTurn(event)) return true;
  if (halt !== null) return fail(tx, agent, `A ${event} hook stopped it: ${halt}`);
  if (event !== 'TaskCompleted') {
    for (const text of context) tell(tx, agent, { kind: 'hook-context', event, text });
  } else if (countBlocks(tx, agent, event, objection !== null) > HOOK_LIMITS.blocks) {
    // Giving in would show a task as done that the repository says is not.
    return fail(tx, agent, `A ${event} hook refused its task more than ${HOOK_LIMITS.blocks} times: ${objection}`);
  }
  return true;
}

/** Takes the first due trigger off the list, and acts on what its hooks said. */
export async function recordDueOutcome(
  tx: TeamTx,
  agent: AgentRow,
  trigger: HookTrigger,
  outcome: HookOutcome,
): Promise<void> {
  const { event, messageId } = trigger;
  setHookState(tx, agent, { due: agent.hookState.due?.slice(1) });
  if (!(await recordOutcome(tx, agent, event, outcome))) return;
  const reason = outcome.halt === null ? outcome.objection : null;
  if (endsTurn(event) && countBlocks(tx, agent, event, reason !== null) > HOOK_LIMITS.blocks) {
    countBlocks(tx, agent, event, false);
    return warn(tx, `${event} hook`, `It kept an agent going ${HOOK_LIMITS.blocks} times in a row, and was overruled.`);
  }
  if (reason === null) return;
  if (event === 'SessionStart') return warn(tx, `${event} hook`, `It cannot block a start. It said: ${reason}`);
  if (event === 'UserPromptSubmit') return dropPrompt(tx, agent, messageId, `A ${event} hook refused it: ${reason}`);
  if (event === 'PostToolUse')
    return tell(tx, agent, { kind: 'hook-feedback', tool: trigger.subject ?? '', text: reason });
  continueTurn(tx, agent, { kind: 'hook-not-done', event, reason });
  setHookState(tx, agent, { due: [], endedAt: undefined });
}

/** What PreToolUse hooks made of a call is kept until the call has its result, so that they run once. */
export function recordCallVerdict(tx: TeamTx, agent: AgentRow, call: string, verdict: CallVerdict): void {
  setHookState(tx, agent, { verdicts: { ...agent.hookState.verdicts, [call]: verdict } });
}

function countBlocks(tx: TeamTx, agent: AgentRow, event: HookEvent, isBlocked: boolean): number {
  const { blocks } = agent.hookState;
  const count = isBlocked ? (blocks?.[event] ?? 0) + 1 : 0;
  setHookState(tx, agent, { blocks: { ...blocks, [event]: count } });
  return count;
}

async function dropPrompt(tx: TeamTx, agent: AgentRow, messageId: number | undefined, why: string): Promise<void> {
  if (messageId !== undefined) return refuseMail(tx, agent, messageId, why);
  withdrawNotices(tx, agent, ['prompt']);
  await fail(tx, agent, `Its prompt was dropped. ${why}`);
}

async function fail(tx: TeamTx, agent: AgentRow, message: string): Promise<false> {
  setHookState(tx, agent, { due: [], blocks: {}, endedAt: undefined });
  await failAgent(tx, agent, { code: 'hook', message });
  return false;
}
