import type { Failure } from '../../../schema/agents/agent.ts';
import type { AgentRow } from '../../../schema/tables/index.ts';
import { installedTypeNames } from '../../../store/agent-types/lookup.ts';
import { hasOwnModelWorked } from '../../../store/agents/outage.ts';
import type { TeamTx } from '../../../store/transaction/team-tx.ts';
import type { ModelProvider } from '../../models/model.ts';

/**
 * Where only other vendors' agents can run, their answers are no sign that Muster's own key will come back. So the agent
 * fails at once, and whoever started it can choose another type.
 */
export async function lackOfKey(provider: ModelProvider, tx: TeamTx, { type }: AgentRow): Promise<Failure | null> {
  const others = installedTypeNames(tx).join(' or ');
  if (provider.hasKey || !others || (await hasOwnModelWorked(tx))) return null;
  return {
    code: 'model',
    message: `${type} is one of Muster's own agents, and there is no model key for those. Use ${others}, or give Muster a key (docs/models.md).`,
  };
}
