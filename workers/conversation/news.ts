import { mailBlocks, noticeBlocks } from '../../prompts/index.ts';
import { USER } from '../../schema/agents/agent.ts';
import type { Notice } from '../../schema/agents/notice.ts';
import { cleanText } from '../../schema/basics/text.ts';
import type { Block } from '../../schema/models/transcript.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import { recordBrief } from '../../store/conversation/briefs.ts';
import { takeNews } from '../../store/conversation/news.ts';
import { canBeCompacted } from '../../store/conversation/restart.ts';
import type { TeamTx } from '../../store/transaction/team-tx.ts';
import { expandCommands } from '../skills/skills.ts';
import { fitAfterRestart } from './carry-over.ts';
import type { Machine } from './environment.ts';
import { openingBlocks } from './opening.ts';
import { bytesOf } from './retell.ts';

interface Reader {
  /** The names of those that it knows of from the start. */
  tools: string[];
  /** What is free of its window. */
  roomBytes: number;
  machine: Machine;
}

const isBrief = ({ kind }: Notice): boolean => kind === 'prompt' || kind === 'assignment';

/** Takes what has come for an agent since its last step, as the blocks of a user turn: context, the brief, mail. */
export async function collectNews(
  tx: TeamTx,
  agent: AgentRow,
  { tools, roomBytes, machine }: Reader,
): Promise<Block[]> {
  const { notices, mail } = await takeNews(tx, agent);
  const opening =
    agent.turnIndex === agent.contextStart ? await openingBlocks(tx, agent, tools, roomBytes, machine) : [];
  const commands = await expandCommands(tx, agent, { notices, mail });
  const news = [
    ...notices.filter((notice) => !isBrief(notice)).flatMap(noticeBlocks),
    ...commands,
    ...notices.filter(isBrief).flatMap(noticeBlocks),
    ...mail.flatMap(mailBlocks),
  ];
  recordBrief(tx, agent, [
    ...commands,
    ...notices.filter(({ kind }) => kind === 'prompt').flatMap(noticeBlocks),
    ...mail.filter(({ sender, type }) => sender === USER && type === 'message').flatMap(mailBlocks),
  ]);
  const hasJustRestarted = agent.contextStart > 0 && !canBeCompacted(agent);
  const told = [...opening, ...(hasJustRestarted ? fitAfterRestart(news, roomBytes - bytesOf(opening)) : news)];
  return told.map((text) => ({ type: 'text', text: cleanText(text) }));
}
