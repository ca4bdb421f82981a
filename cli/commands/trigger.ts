import { counted } from '../../schema/basics/text.ts';
import { TRIGGER_LIMITS, type Trigger } from '../../schema/teams/trigger.ts';
import type { Command } from '../command.ts';
import { readConfig } from '../config/config.ts';
import { callDaemon, DaemonClient, withDaemon } from '../connection/daemon-client.ts';
import { parseAmount } from '../run/flag-values.ts';
import { planTeamBody } from '../run/new-team.ts';
import { type RunOptions, runOptionsNamed, typesWantedBy } from '../run/options.ts';
import { checkWorkers, NO_SANDBOX } from '../run/workers.ts';
import { dollars } from '../terminal/format.ts';
import { parseCount } from '../terminal/input.ts';
import { type Json, note, oneLine, printJson, warn } from '../terminal/output.ts';
import { interruption } from '../terminal/signals.ts';

interface AddOptions extends RunOptions, Json {
  maxTeams?: number;
  maxDailyBudgetUsd?: number;
}

/** The flags of `run` that make sense for many teams. */
const TEAM_FLAGS: (keyof RunOptions)[] = [
  ...([
    'repo',
    'baseRef',
    'verify',
    'verifyOn',
    'verifyTimeout',
    'onRedBase',
    'protect',
    'setup',
    'setupInput',
  ] as const),
  ...(['var', 'envFile', 'setupEnvFile', 'allowHost', 'mcpConfig', 'model', 'trustRepo', 'agent', 'maxTurns'] as const),
  ...(['maxBudgetUsd', 'allowedTools', 'disallowedTools', 'permissionMode', 'review'] as const),
];

const NO_DAEMON = 'Warning: no daemon stays running, so no label is taken up. Start one with "muster serve".';

export function addTriggerCommand(program: Command): void {
  const trigger = program
    .command('trigger')
    .description('have each issue that gets a label become a pull request')
    .examples('muster trigger add muster --max-daily-budget-usd 50', 'muster trigger list');
  const adding = trigger
    .command('add')
    .description('watch a repository for a label, and leave a daemon running')
    .argument('<label>')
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
    .jsonOption()
    .examples('muster trigger add muster --max-teams 3 --max-daily-budget-usd 50')
    .action(add);
  for (const option of runOptionsNamed(TEAM_FLAGS)) adding.addOption(option);
  trigger
    .command('list')
    .description('list the triggers, with what they have spent and what waits')
    .jsonOption()
    .examples('muster trigger list')
    .action(async ({ json }: Json) => {
      const [triggers, isUnwatched] = await withDaemon(
        async (daemon) => [await daemon.list('listTriggers', {}), daemon.isTransient] as const,
      );
      if (json) printJson(triggers);
      else if (triggers.length === 0) note('There are no triggers.');
      else for (const each of triggers) console.log(describe(each));
      if (isUnwatched && triggers.length > 0) warn(NO_DAEMON);
    });
  trigger
    .command('remove <id>')
    .description('delete a trigger, and keep the teams that it made')
    .examples('muster trigger remove 1')
    .action(async (triggerId: string) => {
      await callDaemon('deleteTrigger', { triggerId });
      note(`Trigger ${triggerId} is deleted.`);
    });
}

async function add(label: string, instructions: string | undefined, options: AddOptions): Promise<void> {
  const config = readConfig(process.env);
  const { maxTeams, maxDailyBudgetUsd, json } = options;
  const bodyFor = await planTeamBody(instructions ?? '', { ...options, pr: true }, config);
  const daemon = await DaemonClient.open(config, 'detached', typesWantedBy(options));
  try {
    const isSandboxed = await checkWorkers(daemon, config, NO_SANDBOX);
    const { name: _, repo = '', ...team } = await bodyFor({ isSandboxed, interrupted: interruption() });
    const made = await daemon.call('createTrigger', {
      body: { label, team: { ...team, repo }, maxTeams, maxDailyBudgetUsd },
    });
    if (json) printJson(made);
    else console.log(describe(made));
  } finally {
    await daemon.close();
  }
}

function describe({
  id,
  label,
  repository,
  maxTeams,
  maxDailyBudgetUsd,
  spentUsd,
  waiting,
  lastError,
}: Trigger): string {
  const bound = maxDailyBudgetUsd === null ? ', with no daily budget' : ` of ${dollars(maxDailyBudgetUsd)}`;
  return [
    `Trigger ${id}: the label "${label}" on ${repository}`,
    `  Up to ${counted(maxTeams, 'team')} at once. In the last 24 hours: ${dollars(spentUsd)}${bound}.`,
    ...(waiting.length > 0 ? [`  Waiting: ${waiting.map((issue) => `#${issue}`).join(', ')}`] : []),
    ...(lastError ? [`  Since ${lastError.at}: ${lastError.reason}`] : []),
  ]
    .map((line) => line.replace(/\S.*/s, oneLine))
    .join('\n');
}
