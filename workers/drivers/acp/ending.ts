// What the end of a prompt means for the agent. Only a whole answer ends its turn, and so can complete a task.

import type { PromptResponse } from '@agentclientprotocol/sdk/unstable';
import { saveSession } from '../../../store/acp/sessions.ts';
import { failAgent } from '../../../store/agents/end.ts';
import { hasTypeWorked, waitForModel } from '../../../store/agents/outage.ts';
import { inMs, park } from '../../../store/agents/transitions.ts';
import { recordSpending, reportSpending } from '../../../store/budget/spending.ts';
import { tell } from '../../../store/conversation/news.ts';
import { countFailedAttempt, recordEndOfTurn } from '../../../store/conversation/replies.ts';
import type { LiveAgent, PromptState } from '../../acp/live-agent.ts';
import { isErrorText, Trouble, troubleIn } from '../../acp/trouble.ts';
import type { TurnCommit } from '../../conversation/storage.ts';
import type { Commit } from '../../run/agent-run.ts';
import { type AcpAgent, masked } from './acp-agent.ts';
import type { Ending } from './prompt.ts';
import { commitWithFiles } from './save.ts';
import { budgetProblem, modelNameOf, takeSpending, warnIfUnpriced } from './spending.ts';
import { recordResult, recordTurn } from './transcript.ts';

const MOST = { crashes: 3, nudges: 10 };
const BACKOFF = { firstMs: 2_000, longestMs: 900_000 };

/** The same ending, unless what passes for an answer is an error. */
export function withHiddenTrouble(ending: Ending, { prompt }: LiveAgent): Ending {
  if (ending.kind !== 'answered') return ending;
  const { stopReason } = ending.response ?? {};
  const { lastMessage, lastAddition, isSilent } = prompt.reports;
  const inTrouble = (trouble: Trouble): Ending => ({ ...ending, kind: 'trouble', trouble });
  // An answer may well end with what a compiler printed.
  const suspects = /^\s*error:/i.test(lastAddition) ? [lastMessage] : [lastMessage, lastAddition];
  const error = isSilent ? undefined : suspects.find(isErrorText);
  if (error || prompt.hasFailed)
    return inTrouble(troubleIn(error || (!isSilent && lastMessage) || 'Its turn failed, and it did not say why.'));
  if (stopReason === 'refusal') return inTrouble(new Trouble('lasting', `Its model refused to go on. ${lastMessage}`));
  if (stopReason === 'cancelled' && !prompt.wasRefused)
    return inTrouble(new Trouble('crash', 'It cancelled its own turn.'));
  const isKnown = ['end_turn', 'cancelled', 'max_tokens', 'max_turn_requests'].includes(stopReason);
  return isKnown
    ? ending
    : inTrouble(new Trouble('lasting', `It stopped for a reason that Muster does not know: ${stopReason}.`));
}

export function commitEnding(acp: AcpAgent, live: LiveAgent, ending: Ending): Promise<void> {
  if (ending.kind === 'answered')
    return commitWithFiles(acp, live, (commit) => takeAnswer(acp, live, commit, ending.response));
  // With nothing done, the conversation goes back to before the prompt, which is then simply sent again.
  const options = { withConversation: live.prompt.hasFinishedCall };
  const work = async (commit: Commit): Promise<void> => {
    const spent = takeSpending(acp, live, ending.response?.usage);
    recordSpending(commit.tx, commit.agent, modelNameOf(acp, live), spent);
    reportSpending(commit.tx, commit.agent, modelNameOf(acp, live), spent);
    if (ending.kind === 'trouble') await takeTrouble(acp, commit, ending.trouble, live.process.refusalNote);
  };
  return commitWithFiles(acp, live, work, options);
}

/** It ended its turn without a word, and with nothing to wait for. */
const lacksAnswer = ({ run, session }: AcpAgent, { reports, unsent }: PromptState): boolean =>
  reports.isSilent && session.deferred.length + unsent === 0 && !run.agent.shutdownAgreed;

/**
 * Some agents end their turn as soon as a call is refused, without asking their model what to do instead. Others end it
 * without a word when their model fails, which gets one more try, like an empty reply of Muster's own agents.
 */
export function hasStoppedShort(acp: AcpAgent, prompt: PromptState, { stopReason }: PromptResponse): boolean {
  if (stopReason !== 'end_turn' || (prompt.wasRefused && prompt.reports.isSilent)) return true;
  return lacksAnswer(acp, prompt) && acp.session.nudges === 0;
}

async function takeAnswer(acp: AcpAgent, live: LiveAgent, commit: TurnCommit, response: PromptResponse): Promise<void> {
  const { tx, agent } = commit;
  const { session } = acp;
  const { reports, unsent, wasRefused } = live.prompt;
  const stoppedShort = hasStoppedShort(acp, live.prompt, response);
  const said = reports.takeBlocks();
  for (const call of [...reports.calls.values()])
    recordResult(acp, live, commit, call, { text: '(no result was reported)' });
  const spent = takeSpending(acp, live, response.usage);
  recordTurn(acp, live, commit, { said, stopReason: response.stopReason, spent });
  const unconfirmed = unsent > 0 ? session.unconfirmed.slice(-unsent) : [];
  const nudges = stoppedShort ? session.nudges + 1 : 0;
  await saveSession(tx, session, { isPrompted: false, unconfirmed, awaited: null, crashes: 0, nudges });

  const message = budgetProblem(acp, live, spent);
  if (message) return failAgent(tx, agent, { code: 'model', message });
  warnIfUnpriced(acp, live, tx);
  if (nudges > MOST.nudges) {
    const why = wasRefused ? 'after a refused call' : `with ${response.stopReason}`;
    return failAgent(tx, agent, {
      code: 'repeated_call',
      message: `It stopped short ${nudges} times in a row, the last time ${why}.`,
    });
  }
  if (!stoppedShort && lacksAnswer(acp, live.prompt) && !agent.result)
    return failAgent(tx, agent, { code: 'model', message: `${acp.program.type} twice ended its turn with no answer.` });
  if (stoppedShort) tell(tx, agent, { kind: 'turn-unfinished' });
  else if (session.deferred.length + unsent === 0) recordEndOfTurn(tx, agent, masked(acp, reports.lastMessage.trim()));
}

/** `note` is added to what a person reads, if the agent may have lacked a host. */
export async function takeTrouble(
  acp: AcpAgent,
  { tx, agent }: Commit,
  { cause, message }: Trouble,
  note = '',
): Promise<void> {
  const { program, session } = acp;
  const { keyVariables } = program.quirks;
  const key = keyVariables ? `Set ${keyVariables.join(' or ')} for Muster.` : 'Give it a key, in the env of its entry.';
  const text = masked(acp, `${program.type}: ${message}${cause === 'login' ? `\n${key}` : note}`);
  // A key that has never worked is a mistake, to be told at once. One that has worked will do so again.
  if (cause === 'passing' || cause === 'account' || (cause === 'login' && (await hasTypeWorked(tx, agent)))) {
    const forMs = Math.min(BACKOFF.firstMs * 2 ** (countFailedAttempt(tx, agent) - 1), BACKOFF.longestMs);
    return waitForModel(tx, agent, { message: text, forMs, needsPerson: cause !== 'passing' });
  }
  const crashes = session.crashes + 1;
  const mayRetry = cause === 'crash' && crashes < MOST.crashes;
  await saveSession(tx, session, { crashes: mayRetry ? crashes : 0 });
  if (mayRetry) park(tx, agent, { on: 'retry', for: text, until: inMs(tx, 250 * crashes) });
  else await failAgent(tx, agent, { code: 'model', message: text });
}
