import { SETTINGS_FILE, type SettingsFile } from '../../schema/teams/settings-file.ts';
import type { CreateTeam, TeamWarning } from '../../schema/teams/team.ts';
import type { Git } from '../../workspace/git/git.ts';
import { readCommittedSettings } from '../../workspace/project/settings/muster-json.ts';

export interface SourceSettings {
  fromFile: SettingsFile;
  warnings: TeamWarning[];
}

/** What a new team gets from its base's settings file. It is never read again, so no agent's change to it counts. */
export async function settingsOfSource(
  git: Git,
  base: string,
  { trustRepo, useSettingsFile = true }: CreateTeam,
): Promise<SourceSettings> {
  if (!useSettingsFile) return { fromFile: {}, warnings: [] };
  if (trustRepo) return { fromFile: (await readCommittedSettings(git, base)) ?? {}, warnings: [] };
  const isThere = (await git.run(['ls-tree', base, SETTINGS_FILE])) !== '';
  const message = 'Its settings are used only when a team is made with trustRepo.';
  return { fromFile: {}, warnings: isThere ? [{ source: SETTINGS_FILE, message }] : [] };
}
