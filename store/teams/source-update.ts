import type { PublicValues } from '../../schema/tables/index.ts';
import type { Source } from '../../schema/teams/files.ts';
import type { TeamWarning } from '../../schema/teams/team.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { queueSync, type SourceTip } from './control.ts';
import { warn } from './warnings.ts';

/** What a sync has brought into the hub. */
export interface SourceUpdate {
  source: Source;
  warnings: TeamWarning[];
  /** Null when the team has the source's commits already. Its tags may be new all the same. */
  tip: SourceTip | null;
}

export async function recordSourceUpdate(tx: TeamTx, { source, warnings, tip }: SourceUpdate): Promise<void> {
  tx.updateTeam({ source });
  for (const warning of warnings) warn(tx, warning.source, warning.message);
  if (tip) await queueSync(tx, tip);
}

export function recordPublicValues(tx: TeamTx, publicValues: PublicValues): void {
  tx.updateTeam({ publicValues });
}
