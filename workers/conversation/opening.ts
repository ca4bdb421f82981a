import { agentTypeBlocks, noticeBlocks, reminder, situationBlocks } from '../../prompts/index.ts';
import { memoryBlock } from '../../prompts/project-files.ts';
import type { Notice } from '../../schema/agents/notice.ts';
import { ROLES, roleOf } from '../../schema/agents/roles.ts';
import { listSome } from '../../schema/basics/text.ts';
import type { AgentProfile } from '../../schema/project/agent-file.ts';
import { MEMORY_INDEX } from '../../schema/project/memory.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import { listAgentTypes, readAgentProfile } from '../../store/agent-types/lookup.ts';
import { readRoster } from '../../store/agents/rows.ts';
import { baseNotices } from '../../store/checks/base.ts';
import { dutiesOf, recapFor } from '../../store/conversation/recap.ts';
import { openConversation } from '../../store/conversation/restart.ts';
import { appendedNotices, styleNotices } from '../../store/conversation/standing-instructions.ts';
import { memoryOwnerOf, recall } from '../../store/memories.ts';
import type { TeamTx } from '../../store/transaction/team-tx.ts';
import { modeOf } from '../../store/views.ts';
import { describeSkills, preloadSkills } from '../skills/skills.ts';
import { describeEnvironment, type Machine } from './environment.ts';
import { describeInstructions } from './instructions.ts';
import { abridge, bytesOf } from './retell.ts';

/** Shares of the room that the rest of a restarted conversation's opening leaves. */
const SHARES = { recap: 0.15, task: 0.3 };
const TASK_BYTES = { least: 1_000, most: 50_000 };

/** What a conversation opens with, and opens with again when it restarts. What siblings share comes first. */
export async function openingBlocks(
  tx: TeamTx,
  agent: AgentRow,
  tools: string[],
  roomBytes: number,
  machine: Machine,
): Promise<string[]> {
  const profile = await readAgentProfile(tx.db, agent);
  const shared = [
    ...(tools.includes('Skill') ? await describeSkills(tx) : []),
    ...(await describeTypes(tx, tools)),
    ...(await describeInstructions(tx, agent)),
    ...(await preloadSkills(tx, agent, profile?.skills ?? [])),
    // An author can write to the memory.
    ...(roleOf(agent).reviews ? [] : await describeMemory(tx, profile)),
    ...appendedNotices(tx.team.settings).flatMap(noticeBlocks),
  ];
  const carryOver = openConversation(tx, agent, shared.length);
  const usual = [
    ...shared,
    ...(await styleNotices(tx, agent)).flatMap(noticeBlocks),
    ...(await describeSituation(tx, agent)),
    ...describeEnvironment(machine, tx.team, agent, tools),
    ...describeLanding(tx, agent, tools),
  ];
  return carryOver ? [...usual, ...(await recap(tx, agent, carryOver, roomBytes - bytesOf(usual)))] : usual;
}

async function recap(tx: TeamTx, agent: AgentRow, carryOver: string[], roomBytes: number): Promise<string[]> {
  const freeBytes = roomBytes - bytesOf(carryOver);
  const taskBytes = Math.min(TASK_BYTES.most, Math.max(TASK_BYTES.least, freeBytes * SHARES.task));
  // A task that is carried over whole is left so, and is then not told twice.
  const fit = (duty: Notice): Notice =>
    duty.kind === 'assignment' && !carryOver.includes(noticeBlocks(duty).at(-1) ?? '')
      ? { ...duty, description: abridge(duty.description, taskBytes) }
      : duty;
  const duties = (await dutiesOf(tx, agent))
    .map(fit)
    .flatMap(noticeBlocks)
    .filter((text) => !carryOver.includes(text));
  return [...noticeBlocks(await recapFor(tx, agent, freeBytes * SHARES.recap)), ...carryOver, ...duties];
}

function describeLanding({ team }: TeamTx, { readOnly, role }: AgentRow, tools: string[]): string[] {
  if (readOnly) return [];
  const commits = !ROLES[role].worksForParent && tools.includes('Bash');
  const paths = listSome(team.settings.protectedPaths, 50);
  return [
    ...(commits ? [reminder('commit', {})] : []),
    ...(ROLES[role].leads && team.settings.pullRequest ? [reminder('pull-request', {})] : []),
    ...(paths ? [reminder('protected-paths', { paths })] : []),
    ...baseNotices(team).flatMap(noticeBlocks),
  ];
}

async function describeTypes(tx: TeamTx, tools: string[]): Promise<string[]> {
  const canDelegate = tools.includes('Agent') || tools.includes('TaskCreate');
  return canDelegate ? agentTypeBlocks(await listAgentTypes(tx, tx.team.id)) : [];
}

async function describeSituation({ db, team, now }: TeamTx, agent: AgentRow): Promise<string[]> {
  const members = listSome(await readRoster(db, team.id), 50);
  const situation = situationBlocks({ agent, team: team.name, members, verify: team.settings.verify, now });
  if (modeOf(agent, team) !== 'plan' || agent.readOnly) return situation;
  return [...situation, ...noticeBlocks({ kind: roleOf(agent).worksForParent ? 'plan-mode-subagent' : 'plan-mode' })];
}

/** An empty memory is mentioned only to a type whose file asks for one. */
async function describeMemory({ db, team }: TeamTx, profile: AgentProfile | null): Promise<string[]> {
  const index = (await recall(db, memoryOwnerOf(team, profile), MEMORY_INDEX))?.trim() ?? '';
  return index !== '' || profile?.memory ? [memoryBlock(index)] : [];
}
