import { isDeepStrictEqual } from 'node:util';
import { UNSAVED_WORK } from '../../schema/agents/unsaved.ts';
import { cleanText, clip, listSome } from '../../schema/basics/text.ts';
import { isWindowsPath, NEEDS_SLASHES, ruleProblems } from '../../schema/project/rule-problems.ts';
import { withPlainSpaces } from '../../schema/project/tool-rule.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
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

const WARNED_OF = [
  'allowedTools',
  'askTools',
  'disallowedTools',
  'protectedPaths',
  'setup',
  'verify',
  'outputStyle',
] as const;

/** What was said of a setting's earlier value no longer holds. */
export function dropOutdatedWarnings(tx: TeamTx, before: TeamRow): void {
  const { settings, setupEnv, warnings } = tx.team;
  const outdated: string[] = WARNED_OF.filter((name) => !isDeepStrictEqual(settings[name], before.settings[name]));
  if (outdated.includes('setup') || !isDeepStrictEqual(setupEnv, before.setupEnv)) outdated.push('setupEnv');
  const current = warnings?.filter(({ source }) => !outdated.includes(source));
  if (current?.length !== warnings?.length) tx.updateTeam({ warnings: current });
}

/** Says which of the repository's settings and of the team's own have no effect. */
export function warnOfSettings(tx: TeamTx): void {
  warnOfRepoSettings(tx);
  warnOfOwnSettings(tx);
}

function warnOfRepoSettings(tx: TeamTx): void {
  const { settings, repoRules, warnings } = tx.team;
  const others = repoRules.warnings.filter(({ trustRepo }) => trustRepo === !settings.trustRepo);
  // `trustRepo` may have changed since these were told.
  const current = warnings?.filter(
    ({ source, message }) => !others.some((one) => one.file === source && one.message === message),
  );
  if (current?.length !== warnings?.length) tx.updateTeam({ warnings: current });
  for (const warning of repoRules.warnings) if (!others.includes(warning)) warn(tx, warning.file, warning.message);
}

function warnOfOwnSettings(tx: TeamTx): void {
  const { settings, setupEnv } = tx.team;
  const lists = { deny: 'disallowedTools', ask: 'askTools', allow: 'allowedTools' } as const;
  for (const verdict of ['deny', 'ask', 'allow'] as const)
    for (const problem of ruleProblems(verdict, settings[lists[verdict]])) warn(tx, lists[verdict], problem);
  const useless = settings.protectedPaths.filter(isWindowsPath);
  if (useless.length > 0)
    warn(tx, 'protectedPaths', `These protect nothing, since ${NEEDS_SLASHES}: ${listSome(useless, 5)}.`);
  for (const field of ['setup', 'verify'] as const) {
    const command = settings[field] ?? '';
    if (withPlainSpaces(command) !== command)
      warn(tx, field, 'It has a no-break space, which a shell takes for a letter.');
  }
  if (settings.setup === null && Object.keys(setupEnv).length > 0)
    warn(tx, 'setupEnv', 'It has no effect without setup. Variables for every command go in env (--env-file).');
}
