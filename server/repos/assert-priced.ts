import { invalid } from '../../schema/basics/errors.ts';
import { unpricedModel } from '../../schema/models/model-table.ts';
import { isAcpType } from '../../schema/project/agent-types.ts';
import type { TeamSettings } from '../../schema/teams/team-settings.ts';
import type { Services } from '../services.ts';

/**
 * An agent that gets such a model in some other way fails before its first call. `type` is that of the agent which is
 * known to run, if any is. Another vendor's is priced by what it reports.
 */
export function assertPriced(
  { models, store }: Pick<Services, 'models' | 'store'>,
  { maxBudgetUsd = null, model = null }: Partial<Pick<TeamSettings, 'maxBudgetUsd' | 'model'>>,
  type: string | undefined,
): void {
  const mayBringModel = type === undefined ? Boolean(store.installedTypes?.length) : isAcpType(type);
  const id = models.resolve(model);
  if (maxBudgetUsd !== null && !mayBringModel && !models.isPriced(id))
    throw invalid(`maxBudgetUsd: ${unpricedModel(id)}`);
}
