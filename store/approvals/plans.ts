import { hasEnded, LEAD, USER } from '../../schema/agents/agent.ts';
import { roleOf } from '../../schema/agents/roles.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import type { PermissionMode } from '../../schema/basics/fields.ts';
import { isStricter } from '../../schema/project/permission-mode.ts';
import type { AgentRow, MessageRow } from '../../schema/tables/index.ts';
import { findAgent, getAgent } from '../agents/rows.ts';
import { addToInbox, type NewMessage } from '../mail/add-to-inbox.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { modeOf } from '../views.ts';
import { assertPending } from './answer.ts';
import { closeApproval, readApproval } from './rows.ts';

/** A teammate's plan goes to the lead. The lead's goes to a person, and so does any when the lead could not act on one itself. */
export async function planReviewerOf(tx: TeamTx, agent: AgentRow): Promise<string> {
  const lead = await findAgent(tx, LEAD);
  return lead && lead !== agent && !hasEnded(lead) && (roleOf(lead).isExternal || modeOf(lead, tx.team) !== 'plan')
    ? LEAD
    : USER;
}

export function enterPlanMode(tx: TeamTx, agent: AgentRow): void {
  const mode = modeOf(agent, tx.team);
  if (mode !== 'plan') tx.updateAgent(agent, { permissionMode: 'plan', modeBeforePlan: mode });
}

/**
 * Returns the agent to its earlier mode, or to `acceptEdits` if it began in `plan`. It never gets more than its parent
 * has, nor, unless a person approved, more than the approver has.
 */
export async function leavePlanMode(tx: TeamTx, agent: AgentRow, approver: string): Promise<PermissionMode> {
  const workingModeOf = (other: AgentRow | undefined): PermissionMode => {
    const mode = other?.modeBeforePlan ?? other?.permissionMode ?? tx.team.settings.permissionMode;
    return mode === 'plan' ? 'acceptEdits' : mode;
  };
  let mode = agent.modeBeforePlan ?? 'acceptEdits';
  for (const name of [agent.parent, approver === USER ? null : approver]) {
    const ceiling = name === null ? mode : workingModeOf(await findAgent(tx, name));
    if (isStricter(ceiling, mode)) mode = ceiling;
  }
  const { limits, settings } = tx.team;
  // The admin may have given a person's team more than their token has.
  if (limits && isStricter(limits.permissionMode, mode) && isStricter(settings.permissionMode, mode))
    mode = isStricter(limits.permissionMode, settings.permissionMode) ? settings.permissionMode : limits.permissionMode;
  tx.updateAgent(agent, {
    permissionMode: mode === tx.team.settings.permissionMode ? null : mode,
    modeBeforePlan: null,
  });
  return mode;
}

/** A `plan_approval_response`. It can settle a plan and nothing else: no mail is consent to a call. */
export async function answerPlanByMail(
  tx: TeamTx,
  sender: AgentRow,
  to: string | undefined,
  message: NewMessage,
): Promise<MessageRow> {
  const approval = await readApproval(tx.db, tx.team.id, message.requestId ?? '');
  if (approval.kind !== 'plan' || (sender.name !== approval.reviewer && sender.name !== USER)) {
    throw new MusterError('forbidden', `Request ${approval.id} is not a plan that was sent to ${sender.name}.`);
  }
  if (to !== undefined && to !== approval.agent)
    throw new MusterError('wrong_recipient', `Plan ${approval.id} is by ${approval.agent}, so the answer goes there.`);
  assertPending(approval);
  const response = await addToInbox(tx, await getAgent(tx, approval.agent), message);
  await closeApproval(tx, approval, {
    status: message.approve ? 'approved' : 'denied',
    feedback: message.content || null,
    answeredBy: sender.name,
  });
  return response;
}
