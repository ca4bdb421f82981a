import { counted, listSome } from '../../schema/basics/text.ts';
import { TRIGGER_LIMITS, type Trigger } from '../../schema/teams/trigger.ts';
import type { Command } from '../command.ts';
import { callDaemon, withDaemon } from '../connection/daemon-client.ts';
import { parseAmount } from '../run/flag-values.ts';
import { type ChangeOptions, changesOf, LATER_TEAM_FLAGS, withLastingDaemon } from '../run/later-teams.ts';
import { type RunOptions, runOptionsNamed } from '../run/options.ts';
import { unsetOption } from '../run/unset.ts';
import { dollars } from '../terminal/format.ts';
import { parseCount } from '../terminal/input.ts';
import { entry, type Json, printList, printRemoved, printResult, warn } from '../terminal/output.ts';
import { UsageError } from '../usage-error.ts';

interface Bounds extends Json {
  maxTeams?: number;
  maxDailyBudgetUsd?: number;
}

const NO_DAEMON = 'Warning: no daemon stays running, so no label is taken up. Start one with "muster serve".';

function withTriggerOptions(command: Command): Command {
  command
    .argument('[instructions]', 'what each lead is told beside its issue')
    .option(
      '--max-teams <count>',
      `how many teams may be at work at once (default: ${TRIGGER_LIMITS.defaultTeams})`,
      parseCount,
    )
    .option(
      '--max-daily-budget-usd <amount>',
      'the most that its teams may spend together in any 24 hours',
      parseAmount,
    )
    .jsonOption();
  for (const option of runOptionsNamed(LATER_TEAM_FLAGS)) command.addOption(option);
  return command;
}

export function addTriggerCommand(program: Command): void {
  const trigger = program
    .command('trigger')
    .description('have each issue that gets a label become a pull request')
    .examples('muster trigger add muster --max-daily-budget-usd 50', 'muster trigger list');
  withTriggerOptions(trigger.command('add <label>'))
    .description('watch a repository for a label, and leave a daemon running')
    .examples('muster trigger add muster --max-teams 3 --max-daily-budget-usd 50')
    .action(add);
  trigger
    .command('list')
    .description('list the triggers, with what they have started and spent, and what waits')
    .jsonOption()
    .examples('muster trigger list')
    .action(list);
  withTriggerOptions(trigger.command('set <id>'))
    .description('change a trigger, for its teams from now on; what is not given stays, secrets too')
    .option('--label <label>', 'watch for this label instead')
    .option('--no-daily-budget', 'lift the daily budget')
    .addOption(unsetOption())
    .examples('muster trigger set 1 --max-daily-budget-usd 80', 'muster trigger set 1 --verify "npm run check"')
    .action(change);
  trigger
    .command('remove <id>')
    .description('delete a trigger, and keep the teams that it made')
    .jsonOption()
    .examples('muster trigger remove 1')
    .action(async (triggerId: string, { json }: Json) => {
      await callDaemon('deleteTrigger', { triggerId });
      printRemoved(json, 'Trigger', triggerId);
    });
}

function add(label: string, instructions: string | undefined, options: RunOptions & Bounds): Promise<void> {
  const { maxTeams, maxDailyBudgetUsd, json } = options;
  return withLastingDaemon(instructions ?? '', { ...options, pr: true }, async (daemon, { repo = '', ...team }) => {
    const body = { label, team: { ...team, repo }, maxTeams, maxDailyBudgetUsd };
    const made = await daemon.call('createTrigger', { body });
    printResult(json, made, describe(made));
  });
}

function list({ json }: Json): Promise<void> {
  return withDaemon(async (daemon) => {
    const triggers = await daemon.list('listTriggers', {});
    printList(json, triggers, describe, 'There are no triggers.');
    if (daemon.isTransient && triggers.length > 0) warn(NO_DAEMON);
  });
}

async function change(
  triggerId: string,
  instructions: string | undefined,
  options: ChangeOptions & Bounds & { label?: string; dailyBudget: boolean },
): Promise<void> {
  const { label, maxTeams, maxDailyBudgetUsd: daily, dailyBudget, json } = options;
  if (!dailyBudget && daily !== undefined)
    throw new UsageError('Give --max-daily-budget-usd or --no-daily-budget, not both.');
  const body = {
    label,
    maxTeams,
    maxDailyBudgetUsd: dailyBudget ? daily : null,
    team: changesOf(instructions, options),
  };
  if (Object.values(body).every((value) => value === undefined))
    throw new UsageError('Say what is to change, such as --max-teams 3.');
  const changed = await callDaemon('updateTrigger', { triggerId, body });
  printResult(json, changed, describe(changed));
}

function describe(trigger: Trigger): string {
  const { id, label, repository, maxTeams, maxDailyBudgetUsd, spentUsd, waiting, teams, lastError } = trigger;
  const bound = maxDailyBudgetUsd === null ? ', with no daily budget' : ` of ${dollars(maxDailyBudgetUsd)}`;
  return entry(`Trigger ${id}: the label "${label}" on ${repository}`, [
    `Up to ${counted(maxTeams, 'team')} at once. In the last 24 hours: ${dollars(spentUsd)}${bound}.`,
    teams.length > 0 && `Started: ${listSome(teams.map(({ name, status }) => `${name} (${status})`))}`,
    waiting.length > 0 && `Waiting: ${waiting.map((issue) => `#${issue}`).join(', ')}`,
    lastError && `Since ${lastError.at}: ${lastError.reason}`,
  ]);
}
