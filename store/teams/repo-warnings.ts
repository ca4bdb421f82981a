import type { TeamTx } from '../transaction/team-tx.ts';
import { warn } from './warnings.ts';

/** Says which parts of the repository's own settings the team goes without. */
export function warnOfRepoSettings(tx: TeamTx): void {
  const { settings, repoRules } = tx.team;
  if (settings.trustRepo) {
    for (const { file, message } of repoRules.warnings) warn(tx, file, message);
    return;
  }
  if (repoRules.hooks.length > 0) warn(tx, '.claude/settings.json', 'Its hooks run only with trustRepo.');
  if (Object.keys(repoRules.mcpServers).length > 0) warn(tx, '.mcp.json', 'Its servers run only with trustRepo.');
}
