import { UNSAVED_WORK } from '../../schema/agents/unsaved.ts';
import { cleanText, clip } from '../../schema/basics/text.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

const MOST = { warnings: 50, chars: 500 };

/** Tells the team's users, once, of something that it has to do without. */
export function warn(tx: TeamTx, source: string, message: string): void {
  const warning = { source: cleanText(clip(source, MOST.chars)), message: cleanText(clip(message, MOST.chars)) };
  const known = tx.team.warnings ?? [];
  const isKnown = known.some((other) => other.source === warning.source && other.message === warning.message);
  // No number of other warnings may hide that work is missing.
  const rivals = source === UNSAVED_WORK ? known.filter((other) => other.source === source) : known;
  if (isKnown || rivals.length >= MOST.warnings) return;
  tx.updateTeam({ warnings: [...known, warning] });
  tx.emit('team.warning', warning);
}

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
