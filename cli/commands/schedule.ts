import { Option } from 'commander';
import { LEAD } from '../../schema/agents/agent.ts';
import type { Command } from '../command.ts';
import { LATER_TEAM_FLAGS } from '../run/later-teams.ts';
import { runOptionsNamed } from '../run/options.ts';
import { unsetOption } from '../run/unset.ts';

/** The libraries that read cron are loaded only for these commands. */
const actions = (): Promise<typeof import('../schedule/actions.ts')> => import('../schedule/actions.ts');

const MAIL = 'a schedule that sends mail within this team, and not one that starts teams';

function withScheduleOptions(command: Command, ...more: Option[]): Command {
  command
    .option('--every <days>', 'hour, day, weekday, or days such as mon,thu')
    .option('--at <time>', 'a time of day such as 22:00, or one date and time such as 2030-01-31T09:00')
    .addOption(new Option('--cron <expression>', 'in place of those two').conflicts(['every', 'at']))
    .option('--timezone <zone>', "such as Europe/Berlin (default for a new one: this machine's)")
    .option('--team <team>', MAIL)
    .option('--to <member>', `with --team, who gets the mail (default: ${LEAD})`)
    .jsonOption('print the schedule as JSON');
  for (const option of [...runOptionsNamed([...LATER_TEAM_FLAGS, 'push', 'pr', 'prBase']), ...more])
    command.addOption(option.conflicts('team'));
  return command;
}

export function addScheduleCommands(program: Command): void {
  const schedule = program
    .command('schedule')
    .description('start a team, or mail one, at a time or regularly')
    .examples('muster schedule add "Fix one flaky test" --every weekday --at 22:00 --pr', 'muster schedule list');
  withScheduleOptions(schedule.command('add'))
    .description('add a schedule; one that starts teams leaves a daemon running')
    .argument('[goal]', "each team's goal, or with --team the message; it may also come on standard input")
    .examples(
      'muster schedule add "Fix one flaky test" --every weekday --at 22:00 --pr',
      'muster schedule add "Update the dependencies" --at 23:30',
      'muster schedule add "Check the links again" --team docs --at 2030-01-31T09:00',
    )
    .action(async (goal, options) => (await actions()).add(goal, options));
  schedule
    .command('list')
    .description('list the schedules, with their next time and what they have started')
    .option('--team <team>', "that team's mail schedules")
    .jsonOption()
    .examples('muster schedule list', 'muster schedule list --team docs')
    .action(async (options) => (await actions()).list(options));
  withScheduleOptions(schedule.command('set <id>'), unsetOption())
    .description('change a schedule; what is not given stays, secrets too')
    .argument('[goal]', 'a new goal, or with --team a new message')
    .examples('muster schedule set 1 --at 23:00', 'muster schedule set 1 --max-budget-usd 20 --unset review')
    .action(async (id, goal, options) => (await actions()).change(id, goal, options));
  schedule
    .command('remove <id>')
    .description('delete a schedule, and keep the teams that it made')
    .option('--team <team>', MAIL)
    .jsonOption()
    .examples('muster schedule remove 1')
    .action(async (id, options) => (await actions()).remove(id, options));
}
