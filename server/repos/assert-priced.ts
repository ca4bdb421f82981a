import { invalid } from '../../schema/basics/errors.ts';
import { type ModelTable, unpricedModel } from '../../schema/models/model-table.ts';
import type { TeamSettings } from '../../schema/teams/team.ts';

/** An agent that gets such a model in some other way fails before its first call. */
export function assertPriced(
  models: ModelTable,
  { maxBudgetUsd = null, model = null }: Partial<Pick<TeamSettings, 'maxBudgetUsd' | 'model'>>,
): void {
  const id = models.resolve(model);
  if (maxBudgetUsd !== null && !models.isPriced(id)) throw invalid(`maxBudgetUsd: ${unpricedModel(id)}`);
}
