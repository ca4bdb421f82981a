// Where an agent's tokens go, and how its cache does.

import { kindOfBlock } from '../../prompts/project-files.ts';
import { driverOf } from '../../schema/agents/drivers.ts';
import { promptTokensOf, usageAndCost } from '../../schema/basics/usage.ts';
import { type AgentContext, MISS_CAUSES, type StepRequest } from '../../schema/models/context.ts';
import { likelyTokens, sizeOf, sizeOfPreamble, sizeOfTools } from '../../schema/models/prompt-size.ts';
import type { Block, Preamble, Turn } from '../../schema/models/transcript.ts';
import type { AgentRow, StepRow, TeamRow } from '../../schema/tables/index.ts';
import { latestMisses } from '../../store/conversation/steps.ts';
import { readPreamble, readTurns } from '../../store/conversation/transcript.ts';
import type { Database } from '../../store/store.ts';
import type { Services } from '../services.ts';

type Parts = AgentContext['parts'];

function partOf(block: Block): keyof Parts {
  const text = block.type === 'text' ? block.text : block.type === 'tool_result' ? block.content : null;
  return (typeof text === 'string' && kindOfBlock(text)) || 'conversation';
}

function bytesByPart(preamble: Preamble | null, turns: readonly Turn[]): Parts {
  const tools = preamble ? sizeOfTools(preamble) : 0;
  const system = preamble ? sizeOfPreamble(preamble) - tools : 0;
  const bytes = { system, tools, instructions: 0, skills: 0, conversation: 0 };
  for (const { content } of turns) for (const block of content) bytes[partOf(block)] += sizeOf([block]);
  return bytes;
}

const sumOf = (parts: Parts): number => Object.values(parts).reduce((sum, part) => sum + part, 0);

/** The conversation gets what rounding leaves over, so that the parts add up. */
function shareOut(tokens: number, bytes: Parts): Parts {
  const share = (part: keyof Parts): number => Math.floor((tokens * bytes[part]) / (sumOf(bytes) || 1));
  const parts = {
    system: share('system'),
    tools: share('tools'),
    instructions: share('instructions'),
    skills: share('skills'),
    conversation: 0,
  };
  return { ...parts, conversation: tokens - sumOf(parts) };
}

/**
 * Muster sees only part of what another vendor's agent sends. Whatever it reports beyond that counts as its system prompt.
 * Muster's own opens its conversation, and is counted there.
 */
function partsOfOther(seen: Parts, reported: number | undefined): Parts {
  const bytes = { ...seen, system: 0 };
  const known = likelyTokens(sumOf(bytes), null);
  const tokens = reported ?? known;
  return { ...shareOut(Math.min(known, tokens), bytes), system: Math.max(0, tokens - known) };
}

async function requestOf(db: Database, agent: AgentRow, step: StepRow): Promise<StepRequest> {
  return {
    ...step.settings,
    preamble: await readPreamble(db, step.preamble),
    turns: await readTurns(db, agent.id, step.contextStart, step.lastTurn),
  };
}

async function currentBytes(db: Database, { id, preamble, contextStart, turnIndex }: AgentRow): Promise<Parts> {
  const turns = await readTurns(db, id, contextStart, turnIndex);
  return bytesByPart(preamble === null ? null : await readPreamble(db, preamble), turns);
}

export async function contextOf(
  { store: { db }, models, requestBody }: Services,
  team: TeamRow,
  agent: AgentRow,
  step: StepRow | null,
): Promise<AgentContext> {
  const request = step && (await requestOf(db, agent, step));
  const bytes = request ? bytesByPart(request.preamble, request.turns) : await currentBytes(db, agent);
  const usage = step?.usage ?? usageAndCost(agent.spending).usage;
  const input = promptTokensOf(usage);
  const { bringsModel } = driverOf(agent);
  const parts = bringsModel
    ? partsOfOther(bytes, agent.lastStep?.tokens)
    : shareOut(step && input > 0 ? input : likelyTokens(sumOf(bytes), step ? null : agent.lastStep), bytes);
  const model = bringsModel
    ? (agent.model ?? agent.type)
    : (request?.model ?? models.resolve(agent.model ?? team.settings.model));
  const misses = await latestMisses(db, agent, step?.step ?? agent.turns);
  return {
    agent: agent.name,
    model,
    step: step?.step ?? agent.turns,
    window: agent.lastStep?.window ?? models.windowOf(model),
    tokens: sumOf(parts),
    parts,
    compactions: agent.compactions,
    usage,
    cacheHitRate: input === 0 ? null : usage.cacheReadInputTokens / input,
    cacheMisses: misses.flatMap(({ step, miss: cause, usage }) =>
      cause
        ? [{ step, cause, detail: MISS_CAUSES[cause], tokens: usage.inputTokens + usage.cacheCreationInputTokens }]
        : [],
    ),
    request: request && requestBody(request),
  };
}
