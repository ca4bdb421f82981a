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
