import type { AgentRow } from '../../schema/tables/index.ts';

/** These belong to the agent's driver. The others are the same for every agent. */
export type DriverPhase = 'run-hooks' | 'run-calls' | 'compact' | 'take-step';
export type Phase = 'merge-subagent' | 'refresh-files' | 'end-turn' | DriverPhase;

/**
 * What an agent does next, read off what was committed. Several things may be due at once, so the order is the rule:
 * files before anything that looks at them, and a call's result before the conversation is summarised or ended.
 */
export function nextPhase(agent: AgentRow, hasOpenCalls: boolean): Phase {
  if (agent.incoming) return 'merge-subagent';
  if (agent.refresh !== null) return 'refresh-files';
  if (agent.hookState.due?.length) return 'run-hooks';
  if (hasOpenCalls) return 'run-calls';
  if (agent.compaction) return 'compact';
  if (agent.concluding || agent.shutdownAgreed) return 'end-turn';
  return 'take-step';
}
