import { agentTypeBlocks, mailBlocks, noticeBlocks, situationBlocks } from '../../prompts/index.ts';
import { USER } from '../../schema/agent.ts';
import type { Notice } from '../../schema/notice.ts';
import { BYTES_PER_TOKEN } from '../../schema/prompt-size.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import { cleanText, listSome } from '../../schema/text.ts';
import type { Block, Preamble } from '../../schema/transcript.ts';
import { listAgentTypes, readAgentProfile } from '../../store/agent-types/lookup.ts';
import { readRoster } from '../../store/agents/rows.ts';
import { takeNews } from '../../store/agents/steps.ts';
import { recordBrief } from '../../store/context/briefs.ts';
import { dutiesOf, recapFor } from '../../store/context/recap.ts';
import { canBeCompacted } from '../../store/context/restart.ts';
import type { TeamTx } from '../../store/team-tx.ts';
import { modeOf } from '../../store/views.ts';
import type { Conversation } from './conversation.ts';
import { fitAfterRestart } from './handover.ts';
import { describeInstructions } from './instructions.ts';
import { describeMemory } from './memory.ts';
import { describeSkills, expandCommands, preloadSkills } from './skills.ts';

const isBrief = ({ kind }: Notice): boolean => kind === 'prompt' || kind === 'assignment';

/** Takes what has come for an agent since its last step, as the blocks of a user turn: context, the brief, mail. */
export async function collectNews(
  tx: TeamTx,
  agent: AgentRow,
  { preamble, bytes }: Conversation,
  window: number,
): Promise<Block[]> {
  const { notices, mail } = await takeNews(tx, agent);
  const opening = agent.turnIndex === agent.contextStart ? await openingBlocks(tx, agent, preamble) : [];
  const commands = await expandCommands(tx, agent, { notices, mail });
  const news = [
    ...notices.filter((notice) => !isBrief(notice)).flatMap(noticeBlocks),
    ...commands,
    ...notices.filter(isBrief).flatMap(noticeBlocks),
    ...mail.flatMap(mailBlocks),
  ];
  await recordBrief(tx, agent, [
    ...commands,
    ...notices.filter(({ kind }) => kind === 'prompt').flatMap(noticeBlocks),
    ...mail.filter(({ sender, type }) => sender === USER && type === 'message').flatMap(mailBlocks),
  ]);
  const hasJustRestarted = agent.contextStart > 0 && !canBeCompacted(agent);
  const freeBytes = window * BYTES_PER_TOKEN.usual - bytes - Buffer.byteLength(opening.join(''));
  const told = [...opening, ...(hasJustRestarted ? fitAfterRestart(news, freeBytes) : news)];
  return told.map((text) => ({ type: 'text', text: cleanText(text) }));
}

/** What a conversation opens with, and opens with again when it restarts. What siblings share comes first. */
async function openingBlocks(tx: TeamTx, agent: AgentRow, preamble: Preamble): Promise<string[]> {
  const profile = await readAgentProfile(tx.db, agent);
  const shared = [
    ...(preamble.tools.some(({ name }) => name === 'Skill') ? await describeSkills(tx) : []),
    ...(await describeTypes(tx, preamble)),
    ...(await describeInstructions(tx, agent)),
    ...(await preloadSkills(tx, agent, profile?.skills ?? [])),
    ...(await describeMemory(tx, profile)),
  ];
  const { handover } = agent;
  tx.updateAgent(agent, { sharedBlocks: shared.length, handover: null });
  return [...shared, ...(await describeSituation(tx, agent)), ...(handover ? await recap(tx, agent, handover) : [])];
}

async function recap(tx: TeamTx, agent: AgentRow, handover: string[]): Promise<string[]> {
  const duties = (await dutiesOf(tx, agent)).flatMap(noticeBlocks).filter((text) => !handover.includes(text));
  return [...noticeBlocks(await recapFor(tx, agent)), ...handover, ...duties];
}

async function describeTypes({ db, team }: TeamTx, { tools }: Preamble): Promise<string[]> {
  const canDelegate = tools.some(({ name }) => name === 'Agent' || name === 'TaskCreate');
  return canDelegate ? agentTypeBlocks(await listAgentTypes(db, team.id)) : [];
}

async function describeSituation({ db, team, now }: TeamTx, agent: AgentRow): Promise<string[]> {
  const members = listSome(await readRoster(db, team.id), 50);
  const situation = situationBlocks({ agent, team: team.name, members, verify: team.settings.verify, now });
  if (modeOf(agent, team) !== 'plan' || agent.readOnly) return situation;
  return [...situation, ...noticeBlocks({ kind: agent.role === 'subagent' ? 'plan-mode-subagent' : 'plan-mode' })];
}
