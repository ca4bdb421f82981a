import type { RequestSettings } from '../../schema/models/context.ts';
import { USUAL_MAX_TOKENS } from '../../schema/models/model-table.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import { modeOf } from '../../store/views.ts';
import type { AgentRun } from '../run/agent-run.ts';

export const modelOf = ({ life, agent, team }: AgentRun): string =>
  life.model.table.resolve(agent.model ?? team.settings.model);

export function stepSettings(run: AgentRun, agent: AgentRow): RequestSettings {
  const model = modelOf(run);
  return {
    model,
    maxTokens: agent.replyTrouble.maxTokens ?? Math.min(USUAL_MAX_TOKENS, run.life.model.table.maxOutputOf(model)),
    effort: agent.effort,
    cacheFor: cacheLifetimeOf(run, agent),
    sharedBlocks: agent.sharedBlocks,
  };
}

/**
 * An hour's cache costs 60% more to write, so it is for those who wait for their team or for a person. The API refuses
 * a long marker after a short one, so a type that may need one has it on its system prompt, which must never vary.
 */
function cacheLifetimeOf({ team }: AgentRun, agent: AgentRow): RequestSettings['cacheFor'] {
  if (agent.role === 'lead') return '1h';
  if (agent.readOnly) return '5m';
  return agent.lastStep?.hasLostCache || ['default', 'plan'].includes(modeOf(agent, team)) ? '1h' : 'mixed';
}
