import { UNSAVED_WORK } from '../../schema/agents/unsaved.ts';
import { cleanText, clip } from '../../schema/basics/text.ts';
import type { FileWarning } from '../../schema/project/agent-file.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

const MOST = { warnings: 50, chars: 500, ofOneSource: 5 };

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

/** Only the first few, since a large collection of files must not crowd out the rest. `route` lists them all. */
export function warnOfFiles(tx: TeamTx, source: string, warnings: FileWarning[], route: string): void {
  for (const { file, message } of warnings.slice(0, MOST.ofOneSource)) warn(tx, file, message);
  if (warnings.length > MOST.ofOneSource)
    warn(tx, `${source} files`, `GET /v1/teams/${tx.team.name}/${route} has more warnings.`);
}
