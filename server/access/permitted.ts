// What a token may put in a request, once its route has let it in.

import { type CreateAgent, LEAD, USER } from '../../schema/agents/agent.ts';
import { isStricter } from '../../schema/project/permission-mode.ts';
import type { TaskRow } from '../../schema/tables/index.ts';
import type { SendMessage } from '../../schema/teams/message.ts';
import type { UpdateTask } from '../../schema/teams/task.ts';
import type { TeamSettings } from '../../schema/teams/team-settings.ts';
import { getAgent } from '../../store/agents/rows.ts';
import { assertReachable } from '../../store/mail/add-to-inbox.ts';
import type { TeamTx } from '../../store/transaction/team-tx.ts';
import { assertWithinLimits } from './limits.ts';
import { actorName, forbidden, isAdmin, type Principal } from './principal.ts';

/** As among agents, only the user and the lead stop other members and move their tasks. */
const directsOthers = ({ member }: Principal): boolean => member === null || member === USER || member === LEAD;

export function assertActsAs({ member }: Principal, name: string): void {
  if (member !== null && name !== member) throw forbidden(`This token acts only as ${member}, not as ${name}.`);
}

/** `name` is the member that an act would affect, if any. */
export function assertMayDirect(principal: Principal, name: string | null | undefined, act: string): void {
  if (!name || name === principal.member || directsOthers(principal)) return;
  throw forbidden(`This token acts only as ${principal.member}, who cannot ${act} ${name}.`);
}

/** A member that has been stopped can still read how things ended, and no longer changes them. */
export async function assertStillMember(tx: TeamTx, { member }: Principal): Promise<void> {
  if (member !== null) assertReachable(await getAgent(tx, member));
}

export function permittedMessage(principal: Principal, message: SendMessage): SendMessage {
  const from = message.from ?? principal.member ?? USER;
  assertActsAs(principal, from);
  // A request that goes unanswered stops its recipient.
  if (message.type === 'shutdown_request') assertMayDirect(principal, message.to, 'shut down');
  if (message.type === 'plan_approval_response' && from === USER && actorName(principal) !== USER)
    throw forbidden(`This token cannot approve as ${USER}. Answer the approval itself, under the token's own name.`);
  return { ...message, from };
}

export function permittedTaskChange(principal: Principal, task: TaskRow, change: UpdateTask): UpdateTask {
  assertMayDirect(principal, task.owner, 'change a task of');
  assertMayDirect(principal, change.owner, 'give a task to');
  const takesIt = change.status === 'in_progress' && !change.owner && task.owner === null;
  return takesIt && principal.member !== null ? { ...change, owner: principal.member } : change;
}

/** Only the admin, and a person within their limits, gives an agent more than the team's settings do. */
export function permittedAgent(principal: Principal, team: TeamSettings, agent: CreateAgent): CreateAgent {
  if (isAdmin(principal) || agent.external) return agent;
  const { permissionMode = team.permissionMode, ...rest } = agent;
  const { grant } = principal;
  if (isStricter(team.permissionMode, permissionMode)) {
    if (!grant)
      throw forbidden(`permissionMode: only the admin can give an agent more than the team's ${team.permissionMode}.`);
    assertWithinLimits(grant.limits, { permissionMode });
  }
  if (!grant && team.maxTurns !== null && (agent.maxTurns ?? 0) > team.maxTurns)
    throw forbidden(`maxTurns: only the admin can give an agent more than the team's ${team.maxTurns}.`);
  // Left out, the mode follows the team's, also when the admin narrows that.
  return permissionMode === team.permissionMode ? rest : agent;
}
