import type { Command } from '../command.ts';
import { withDaemon } from '../connection/daemon-client.ts';
import { flagOf } from '../flag-names.ts';
import { type RunOptions, runOptionsNamed, SETTING_FLAGS } from '../run/options.ts';
import { deadlineOf, settingsOf } from '../run/settings.ts';
import { assertNotBoth, defaultsOf, type Setting, unsetOption } from '../run/unset.ts';
import type { Json } from '../terminal/output.ts';
import { UsageError } from '../usage-error.ts';
import { printTeam, warnIfUnattended } from './control.ts';

export function addSetCommand(program: Command): void {
  const command = program
    .command('set <team>')
    .description("change a team's settings, such as verify, setup or its budget")
    .addOption(unsetOption())
    .jsonOption('print the team as JSON')
    .examples(
      'muster set nightly --verify "npm test" --setup "npm ci"',
      'muster set nightly --max-budget-usd 50',
      'muster set nightly --unset review,timeout',
    )
    .action(set);
  for (const option of runOptionsNamed([...SETTING_FLAGS, 'push', 'pr', 'prBase', 'timeout']))
    command.addOption(option);
}

function set(name: string, options: Partial<RunOptions> & Json & { unset?: Setting[] }): Promise<void> {
  const { unset = [] } = options;
  const given = { ...settingsOf(options, process.env), ...deadlineOf(options) };
  assertNotBoth(given, unset);
  const body = { ...given, ...defaultsOf(unset) };
  if (Object.keys(body).length === 0)
    throw new UsageError(`Say what is to change: muster set ${name} --verify COMMAND`);
  return withDaemon(async (daemon) => {
    // The setting is one field, which also says whether the pull request is a draft.
    if (options.prBase !== undefined)
      body.pullRequest = { ...(await daemon.call('getTeam', { team: name })).pullRequestOptions, base: options.prBase };
    const team = await daemon.call('updateTeam', { team: name, body });
    if (!options.json) console.log(`Changed ${Object.keys(body).map(flagOf).join(', ')}.`);
    printTeam(team, options);
    warnIfUnattended(daemon, team);
  });
}
