// What the commands for schedules and triggers share: the body from which teams are made later.
import type { TeamChanges } from '../../schema/teams/schedule.ts';
import type { CreateTeam } from '../../schema/teams/team-settings.ts';
import { readConfig } from '../config/config.ts';
import { DaemonClient } from '../connection/daemon-client.ts';
import { interruption } from '../terminal/signals.ts';
import { planTeamBody } from './new-team.ts';
import { type RunOptions, SETTING_FLAGS, typesWantedBy } from './options.ts';
import { repoOf, settingsOf } from './settings.ts';
import { assertNotBoth, type Setting } from './unset.ts';
import { checkWorkers, NO_SANDBOX } from './workers.ts';

/** The flags of `run` that make sense for many teams. */
export const LATER_TEAM_FLAGS: (keyof RunOptions)[] = ['repo', 'baseRef', 'name', 'agent', ...SETTING_FLAGS];

export type ChangeOptions = Partial<RunOptions> & { unset?: Setting[] };

/** Gives `work` the body that `run` would send, and a daemon that outlasts the command. */
export async function withLastingDaemon(
  goal: string,
  options: RunOptions,
  work: (daemon: DaemonClient, team: CreateTeam) => Promise<void>,
): Promise<void> {
  const config = readConfig(process.env);
  const bodyFor = await planTeamBody(goal, options, config);
  const daemon = await DaemonClient.open(config, 'detached', typesWantedBy(options));
  try {
    const isSandboxed = await checkWorkers(daemon, config, NO_SANDBOX);
    await work(daemon, {
      ...(await bodyFor({ daemon, isSandboxed, interrupted: interruption() })),
      name: options.name,
    });
  } finally {
    await daemon.close();
  }
}

/** Undefined when nothing in the body is to change. */
export function changesOf(prompt: string | undefined, options: ChangeOptions): TeamChanges | undefined {
  const { name, repo, baseRef, agent: leadType, unset = [] } = options;
  const settings = settingsOf(options, process.env);
  assertNotBoth(settings, unset);
  const given = { ...settings, prompt, name, baseRef, leadType, repo: repo === undefined ? repo : repoOf(repo) };
  const changes = [
    ...Object.entries(given).filter(([, value]) => value !== undefined),
    ...unset.map((field) => [field, null]),
  ];
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}
