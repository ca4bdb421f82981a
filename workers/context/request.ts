import type { RequestSettings } from '../../schema/context.ts';
import { USUAL_MAX_TOKENS } from '../../schema/model-table.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import { modeOf } from '../../store/views.ts';
import type { AgentRun } from '../loop/agent-run.ts';

export const modelOf = ({ life, agent, team }: AgentRun): string =>
  life.model.table.resolve(agent.model ?? team.settings.model);

export function stepSettings(run: AgentRun, agent: AgentRow): RequestSettings {
  const model = modelOf(run);
  return {
    model,
    maxTokens: agent.replyTrouble.maxTokens ?? Math.min(USUAL_MAX_TOKENS, run.life.model.table.maxOutputOf(model)),
    effort: agent.effort,
    cacheFor: isLikelyToWait(run, agent) ? '1h' : '5m',
    sharedBlocks: agent.sharedBlocks,
  };
}

/** An hour's cache costs 60% more to write, so it is for those who wait for their team or for a person. */
function isLikelyToWait({ team }: AgentRun, agent: AgentRow): boolean {
  if (agent.role === 'lead' || agent.lastStep?.hasLostCache) return true;
  return !agent.readOnly && ['default', 'plan'].includes(modeOf(agent, team));
}
