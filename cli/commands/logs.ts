import { Option } from 'commander';
import { LEAD } from '../../schema/agents/agent.ts';
import { listSome } from '../../schema/basics/text.ts';
import type { NumberedTurn } from '../../schema/models/transcript.ts';
import type { Merge } from '../../schema/teams/merge.ts';
import type { Command } from '../command.ts';
import { type DaemonClient, withDaemon } from '../connection/daemon-client.ts';
import { type Json, note, painterFor, printable, printJson, printResult } from '../terminal/output.ts';
import { UsageError } from '../usage-error.ts';
import { describeTurn } from '../views/transcript.ts';

interface LogsOptions extends Json {
  check?: string;
  merge?: string;
  task?: string;
}

export function addLogsCommand(program: Command): void {
  program
    .command('logs <team>')
    .description("print an agent's transcript, or the output of a merge or of one run of the checks")
    .argument('[agent]', 'whose transcript (default: the lead, or the only agent)')
    .addOption(new Option('--task <id>', 'every merge of this task, with its output').conflicts(['merge', 'check']))
    .addOption(new Option('--merge <id>', 'how this merge went, with its output').conflicts('check'))
    .option('--check <id>', 'one run of setup and verify, as progress, status and the report name it')
    .jsonOption()
    .examples(
      'muster logs nightly | less',
      'muster logs nightly task-3',
      'muster logs nightly --task 3',
      'muster logs nightly --check 12',
    )
    .action(logs);
}

function logs(team: string, agent: string | undefined, options: LogsOptions): Promise<void> {
  const { check, merge, task, json } = options;
  if (agent !== undefined && (check ?? merge ?? task) !== undefined)
    throw new UsageError('Give an agent, or one of --task, --merge and --check.');
  return withDaemon(async (daemon) => {
    if ((merge ?? task) !== undefined) return printMerges(daemon, team, options);
    if (check === undefined) return printTranscript(daemon, team, agent ?? (await usualAgent(daemon, team)), options);
    const run = await daemon.call('getCheck', { team, check });
    printResult(json, run, printable(`$ ${run.command}\n${run.output}`));
  });
}

async function usualAgent(daemon: DaemonClient, team: string): Promise<string> {
  const names = (await daemon.list('listAgents', { team })).flatMap(({ name, external }) => (external ? [] : name));
  const [first] = names;
  if (first === undefined) throw new Error(`Team ${team} has had no agent yet.`);
  if (names.includes(LEAD)) return LEAD;
  if (names.length === 1) return first;
  throw new UsageError(`Team ${team} has no lead, so name one of ${listSome(names)}: muster logs ${team} ${first}`);
}

async function printTranscript(daemon: DaemonClient, team: string, agent: string, { json }: Json): Promise<void> {
  const turns = await daemon.list('getTranscript', { team, agent });
  if (json) return printJson(turns);
  if (turns.length === 0) note(`${agent} has no transcript.`);
  const paint = painterFor(process.stdout);
  for (const turn of turns) console.log(describeTurn(turn as NumberedTurn, agent, paint));
}

async function printMerges(daemon: DaemonClient, team: string, { merge, task, json }: LogsOptions): Promise<void> {
  if (task !== undefined) await daemon.call('getTask', { team, id: task });
  const all = await daemon.list('listMerges', { team });
  const merges = all.filter(({ id, taskId }) => id === merge || taskId === task);
  if (merge !== undefined && merges.length === 0) throw new Error(`Team ${team} has no merge ${merge}.`);
  if (json) return printJson(merge === undefined ? merges : merges[0]);
  if (merges.length === 0) note(`Task ${task} has had no merge.`);
  for (const each of merges) console.log(printable(await describeMerge(daemon, team, each)));
}

/** A merge holds only a part of its checks' output. */
async function describeMerge(daemon: DaemonClient, team: string, merge: Merge): Promise<string> {
  const { id, status, agent, subject, reason, conflicts, checkId, output } = merge;
  const run = checkId === null ? null : await daemon.call('getCheck', { team, check: checkId });
  const lines = [
    `Merge ${id} (${status.replace('_', ' ')}, ${agent}): ${subject}`,
    reason,
    ...conflicts.map((path) => `Conflict in ${path}`),
    run ? `$ ${run.command}\n${run.output}` : output,
  ];
  return `${lines.filter(Boolean).join('\n').trimEnd()}\n`;
}
