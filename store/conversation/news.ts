// What an agent is to read at its next step.

import { USER } from '../../schema/agents/agent.ts';
import type { Notice } from '../../schema/agents/notice.ts';
import type { AgentRow, MessageRow } from '../../schema/tables/index.ts';
import { hasTalkedEnough, noteMailRead } from '../guards/wake-ups.ts';
import { mergeIdleNotices, takeMail } from '../mail/inbox.ts';
import { startShutdownClock } from '../mail/shutdown.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

export function tell(tx: TeamTx, agent: AgentRow, ...notices: Notice[]): void {
  tx.updateAgent(agent, { notices: [...agent.notices, ...notices] });
}

export function withdrawNotices(tx: TeamTx, agent: AgentRow, kinds: Notice['kind'][]): void {
  tx.updateAgent(agent, { notices: agent.notices.filter(({ kind }) => !kinds.includes(kind)) });
}

/** Takes those that it has been told since it had `count`. */
export function takeNoticesAfter(tx: TeamTx, agent: AgentRow, count: number): Notice[] {
  const later = agent.notices.slice(count);
  if (later.length > 0) tx.updateAgent(agent, { notices: agent.notices.slice(0, count) });
  return later;
}

/** The agent had ended its turn, and takes another step after all. */
export function continueTurn(tx: TeamTx, agent: AgentRow, ...notices: Notice[]): void {
  tx.updateAgent(agent, { notices: [...agent.notices, ...notices], concluding: false });
}

/** Its conversation now holds these instruction files, skills or lists of servers, so they are not shown again. */
export function markShown(tx: TeamTx, agent: AgentRow, ...keys: string[]): void {
  tx.updateAgent(agent, { shown: [...agent.shown, ...keys] });
}

export interface News {
  notices: Notice[];
  mail: MessageRow[];
}

/** The caller appends them to the transcript in this same transaction, which is what makes delivery exactly once. */
export async function takeNews(tx: TeamTx, agent: AgentRow): Promise<News> {
  const { notices } = agent;
  if (notices.length > 0) tx.updateAgent(agent, { notices: [] });
  const mail = hasTalkedEnough(tx, agent) ? [] : await takeMail(tx, agent);
  if (mail.length > 0) noteMailRead(tx, agent);
  if (agent.shutdownAt && mail.some(({ type }) => type === 'shutdown_request')) startShutdownClock(tx, agent);
  // Its last answer must not pass for the answer to new instructions.
  const isInstructed =
    notices.some(({ kind }) => kind === 'prompt' || kind === 'assignment') ||
    mail.some(({ sender }) => sender === USER);
  if (isInstructed && agent.result !== null) tx.updateAgent(agent, { result: null });
  // What a skill allowed was for the last job.
  if (isInstructed && agent.skillGrants)
    tx.updateAgent(agent, { skillGrants: agent.skillGrants.filter(({ isPreloaded }) => isPreloaded) });
  return { notices, mail: mergeIdleNotices(mail) };
}

/** The last word was the agent's own and there is no news, so its turn is over. */
export function recordNothingToAnswer(tx: TeamTx, agent: AgentRow): void {
  tx.updateAgent(agent, { concluding: true });
}
