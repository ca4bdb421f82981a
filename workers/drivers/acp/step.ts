import { isWokenAtOnce } from '../../../store/agents/conclude.ts';
import { failAgent } from '../../../store/agents/end.ts';
import { fundOpenEnded } from '../../../store/budget/funding.ts';
import { continueTurn, recordNothingToAnswer } from '../../../store/conversation/news.ts';
import { owesFileWork } from '../../../store/files/checkpoints.ts';
import { turnLimitReached } from '../../../store/guards/turns.ts';
import { holdStepForHooks } from '../../../store/hooks/triggers.ts';
import { hasUnreadMail } from '../../../store/mail/inbox.ts';
import { isHalted } from '../../../store/teams/halt.ts';
import { type LiveAgent, releaseSlot } from '../../acp/live-agent.ts';
import { Trouble } from '../../acp/trouble.ts';
import { type Commit, PARKED } from '../../run/agent-run.ts';
import type { AcpAgent } from './acp-agent.ts';
import { composePrompt } from './compose.ts';
import { commitEnding, hasStoppedShort, takeTrouble, withHiddenTrouble } from './ending.ts';
import { type Ending, followPrompt, sendPrompt } from './prompt.ts';
import { budgetProblem } from './spending.ts';
import { startAgent } from './start.ts';

/** Starts the agent, prompts it for as long as there is news, and ends its process. */
export async function takeStep(acp: AcpAgent): Promise<void> {
  const { run, files, worker } = acp;
  const held = await worker.heldPrompts.take(run.agent);
  const live = held ?? (await startIfDue(acp));
  if (!live) return;
  let isHeld = false;
  files.isOccupied = true;
  try {
    // Its subagents' work may have come in while it waited.
    if (held) await files.open();
    if (held || (await prompt(acp, live, true))) isHeld = await converse(acp, live);
  } finally {
    files.isOccupied = false;
    releaseSlot(live.prompt);
    if (isHeld) worker.heldPrompts.hold(run.agent, live);
    else await live.process.kill();
    // With no sandbox to keep it from writing, what it has written is undone.
    if (!isHeld && live.worktree.rights.readOnly && !files.isSandboxed) live.worktree.expectChanges();
  }
}

async function startIfDue(acp: AcpAgent): Promise<LiveAgent | null> {
  if (!(await acp.run.commit((commit) => isPromptDue(acp, commit)))) return null;
  try {
    return await startAgent(acp);
  } catch (error) {
    if (error === acp.worker.draining.reason) return null;
    if (!(error instanceof Trouble)) throw error;
    await acp.run.commit((commit) => takeTrouble(acp, commit, error));
    return null;
  }
}

/** If not, the loop has something else to do first, or the agent has ended its turn, parked or failed. */
async function isPromptDue({ session, worker }: AcpAgent, { tx, agent }: Commit): Promise<boolean> {
  if (isHalted(tx.team) || worker.draining.aborted || owesFileWork(agent) || (await holdStepForHooks(tx, agent)))
    return false;
  const isUnderWay = session.isPrompted || session.unconfirmed.length > 0;
  if (!isUnderWay && agent.notices.length === 0 && !(await hasUnreadMail(tx, agent))) {
    recordNothingToAnswer(tx, agent);
    return false;
  }
  const failure = turnLimitReached(agent, tx.team);
  if (failure) await failAgent(tx, agent, failure);
  return !failure && fundOpenEnded(tx, agent);
}

/** False when no prompt was sent after all. */
async function prompt(acp: AcpAgent, live: LiveAgent, isFresh: boolean): Promise<boolean> {
  const message = budgetProblem(acp, live);
  const texts = message ? [] : await composePrompt(acp, live.session, isFresh);
  if (texts.length > 0) sendPrompt(acp, live, texts);
  else
    await acp.run.commit(({ tx, agent }) =>
      message ? failAgent(tx, agent, { code: 'model', message }) : recordNothingToAnswer(tx, agent),
    );
  return texts.length > 0;
}

/** True when it has parked in the middle of a prompt, to wait for a person. */
async function converse(acp: AcpAgent, live: LiveAgent): Promise<boolean> {
  const { run } = acp;
  for (;;) {
    const followed = await followPrompt(acp, live);
    if (followed === PARKED) return run.agent.waitingOn === 'approval';
    releaseSlot(live.prompt);
    const ending = withHiddenTrouble(followed, live);
    const goesOn = await run.commit((commit) => hasMoreToHear(acp, live, commit, ending));
    // Only then are its files, and its own record of the conversation, certain to be whole.
    if (!goesOn) await live.process.end();
    await commitEnding(acp, live, ending);
    if (!goesOn || !run.holdsLease) return false;
    const isDue = await run.commit((commit) => {
      continueTurn(commit.tx, commit.agent);
      return isPromptDue(acp, commit);
    });
    if (!isDue || !(await prompt(acp, live, false))) return false;
  }
}

/** Whether another prompt follows at once, which the same process can take. */
async function hasMoreToHear(
  acp: AcpAgent,
  { prompt }: LiveAgent,
  { tx, agent }: Commit,
  ending: Ending,
): Promise<boolean> {
  if (ending.kind !== 'answered' || acp.session.deferred.length > 0 || agent.shutdownAgreed) return false;
  return prompt.unsent > 0 || hasStoppedShort(acp, prompt, ending.response) || isWokenAtOnce(tx, agent);
}
