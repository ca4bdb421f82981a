// `--unset`, which takes back what another flag has set.
import { InvalidArgumentError, Option } from 'commander';
import { DEFAULT_SETTINGS, type UpdateTeam } from '../../schema/teams/team-settings.ts';
import { flagOf } from '../flag-names.ts';
import { UsageError } from '../usage-error.ts';

export type Setting = keyof UpdateTeam;

const DEFAULTS: UpdateTeam = { ...DEFAULT_SETTINGS, env: {}, setupEnv: {}, mcpServers: {} };

export const unsetOption = (): Option =>
  new Option('--unset <flag>', 'put a setting back to its default, such as review; repeat it, or use commas').argParser(
    (names: string, earlier: Setting[] = []) => [...earlier, ...names.split(',').map(settingNamed)],
  );

/** By its flag or by its field. */
function settingNamed(given: string): Setting {
  const name = given.trim().replace(/^--/, '');
  const field = (Object.keys(DEFAULTS) as Setting[]).find((field) => field === name || flagOf(field) === `--${name}`);
  if (!field) throw new InvalidArgumentError('Give the flag of a setting, such as verify or max-budget-usd.');
  return field;
}

export function assertNotBoth(settings: UpdateTeam, unset: Setting[]): void {
  const both = unset.find((field) => field in settings);
  if (both) throw new UsageError(`${flagOf(both)} is both given and unset.`);
}

export const defaultsOf = (unset: Setting[]): UpdateTeam =>
  Object.fromEntries(unset.map((field) => [field, DEFAULTS[field]]));
