// What an agent is sent. Whatever its saved conversation may lack is kept, and sent again if its turn is cut short.

import type { ContentBlock } from '@agentclientprotocol/sdk/unstable';
import { noticeBlocks } from '../../../prompts/index.ts';
import { listSome } from '../../../schema/basics/text.ts';
import { BYTES_PER_TOKEN } from '../../../schema/models/prompt-size.ts';
import { describeCall, textOf } from '../../../schema/models/transcript.ts';
import { forgetConversation, saveSession } from '../../../store/acp/sessions.ts';
import { readBriefs } from '../../../store/conversation/briefs.ts';
import { finishCompaction } from '../../../store/conversation/restart.ts';
import type { Session } from '../../acp/session.ts';
import { carryOverOf, SHARES } from '../../conversation/carry-over.ts';
import { collectNews } from '../../conversation/news.ts';
import { retell, withoutOpening } from '../../conversation/retell.ts';
import { commitTurns, type TurnCommit } from '../../conversation/storage.ts';
import { shownAfterCompaction } from '../../skills/skills.ts';
import type { AcpAgent } from './acp-agent.ts';
import { tellOfAnswer } from './consent.ts';
import { introduction } from './preamble.ts';
import { closeCutCalls } from './transcript.ts';

/** For an agent that has not said how large its window is. */
const ASSUMED_WINDOW = 128_000;

const roomBytesOf = ({ run }: AcpAgent): number =>
  (run.agent.lastStep?.window || ASSUMED_WINDOW) * BYTES_PER_TOKEN.usual;

/** Takes what has come for the agent into its transcript, and among the texts that it has yet to confirm. */
export async function takeNewsFor(
  acp: AcpAgent,
  { tx, agent, append }: TurnCommit,
  { hasTools }: Session,
): Promise<string[]> {
  const { session, conversation, worker } = acp;
  const opening = agent.turnIndex === agent.contextStart ? [introduction(acp, hasTools)] : [];
  // It runs commands with a tool of its own.
  const tools = ['Bash', ...(hasTools ? conversation.preamble.tools.map(({ name }) => name) : [])];
  const news = await collectNews(tx, agent, { tools, roomBytes: roomBytesOf(acp), machine: worker });
  const texts = [...opening, ...news.map((block) => textOf([block]))];
  if (texts.length === 0) return [];
  append(
    'user',
    texts.map((text) => ({ type: 'text', text })),
  );
  await saveSession(tx, session, { unconfirmed: [...session.unconfirmed, ...texts] });
  return texts;
}

/** The next prompt. It is empty if there is nothing to say after all. `isFresh` says that the process has just started. */
export async function composePrompt(acp: AcpAgent, opened: Session, isFresh: boolean): Promise<string[]> {
  const { session } = acp;
  const cut = await commitTurns(acp, (commit) => closeCutCalls(acp, commit));
  // Its very first call may have had effects too, although no conversation was saved by then.
  const wasCutShort = session.isPrompted && (session.saved !== null || cut.length > 0);
  if (isFresh && session.saved !== null && !opened.isResumed) await replaceWithRecap(acp);
  return commitTurns(acp, async (commit) => {
    const { tx, agent } = commit;
    // One that was waiting for permission has certainly not run.
    const calls = listSome(cut.filter(({ id }) => id !== session.awaited?.id).map(describeCall)) || 'none';
    await tellOfAnswer(acp, commit);
    const note = wasCutShort ? noticeBlocks({ kind: 'turn-interrupted', calls }) : [];
    const repeated = session.unconfirmed;
    const news = await takeNewsFor(acp, commit, opened);
    const texts = [...note, ...repeated, ...news];
    // While its model is away it is prompted again and again, which is recorded once.
    if (note.length > 0 && !agent.replyTrouble.attempts)
      commit.append(
        'user',
        note.map((text) => ({ type: 'text', text })),
      );
    if (texts.length > 0) await saveSession(tx, session, { isPrompted: true });
    return texts;
  });
}

/** The agent has lost its conversation, so it is told of it, as after a compaction. */
async function replaceWithRecap(acp: AcpAgent): Promise<void> {
  const {
    session,
    conversation: { turns },
  } = acp;
  const roomBytes = roomBytesOf(acp);
  await commitTurns(acp, async ({ tx, agent }) => {
    // The introduction is one more block that will be told afresh.
    const summary = retell(withoutOpening(turns, { sharedBlocks: 1 + agent.sharedBlocks }), roomBytes * SHARES.summary);
    const briefs = [...new Set([...(await readBriefs(tx, agent)), ...session.unconfirmed])];
    await finishCompaction(
      tx,
      agent,
      { cause: 'session-lost' },
      { by: 'excerpt', tokensBefore: agent.lastStep?.tokens ?? 0 },
      { carryOver: carryOverOf({ turns, summary, briefs, roomBytes }), shown: shownAfterCompaction(agent) },
    );
    await forgetConversation(tx, agent, session);
  });
}

/** As one block, which never begins with a slash: an agent would take that for a command of its own. */
export function asPrompt(texts: string[]): ContentBlock[] {
  const text = texts.join('\n\n');
  return [{ type: 'text', text: /^\s*[/!$]/.test(text) ? `Your next prompt:\n\n${text}` : text }];
}
