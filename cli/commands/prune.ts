import { InvalidArgumentError } from 'commander';
import { counted } from '../../schema/basics/text.ts';
import { withServerUrl } from '../../schema/teams/publish-text.ts';
import { awaitsReview, ENDED_STATUSES, type Team } from '../../schema/teams/team.ts';
import { DAY_MS, type Unpublished } from '../../schema/teams/unpublished.ts';
import type { Command } from '../command.ts';
import { readConfig } from '../config/config.ts';
import { type DaemonClient, isRefusal, withDaemon } from '../connection/daemon-client.ts';
import { askYesOrNo, canAsk } from '../terminal/input.ts';
import { type Json, note, printable, printJson } from '../terminal/output.ts';

interface PruneOptions extends Json {
  olderThan?: number;
  dryRun?: boolean;
  force?: boolean;
}

interface Verdict extends Omit<Unpublished, 'lastSeq'> {
  team: string;
  /** In a dry run, whether it would be. */
  deleted: boolean;
}

export function addPruneCommand(program: Command): void {
  program
    .command('prune')
    .description('delete ended teams, except those with work that is not in your repository or on its remote')
    .option(
      '--older-than <days>',
      'only those unchanged for this long (default: MUSTER_RETENTION_DAYS, else all)',
      parseDays,
    )
    .option('--dry-run', 'say what would be deleted, and delete nothing')
    .option('--force', 'delete teams with such work too, which loses it')
    .jsonOption()
    .examples('muster prune --dry-run', 'muster prune --older-than 30')
    .action(prune);
}

function parseDays(text: string): number {
  if (!/^\d{1,5}(\.\d+)?d?$/.test(text)) throw new InvalidArgumentError('Give a number of days, such as 30 or 0.5.');
  return Number.parseFloat(text);
}

async function prune(options: PruneOptions): Promise<void> {
  const { dryRun, json } = options;
  const days = options.olderThan ?? readConfig(process.env).retentionDays;
  const isOld = ({ status, updatedAt }: Team): boolean =>
    ENDED_STATUSES.includes(status) && (!days || Date.now() - Date.parse(updatedAt) > days * DAY_MS);
  const verdicts: Verdict[] = [];
  await withDaemon(async (daemon) => {
    const teams = (await daemon.list('listTeams', {})).filter((team) => isOld(team) && !awaitsReview(team));
    if (days === undefined && teams.length > 0 && !dryRun && canAsk()) {
      const question = `Prune ${counted(teams.length, 'ended team')}, however recent? Transcripts and reports go too.`;
      if (!(await askYesOrNo(question))) throw new Error('Nothing was deleted. Choose an age with --older-than DAYS.');
    }
    for (const team of teams) {
      const verdict = await pruneTeam(daemon, team, options);
      if (!verdict) continue;
      verdicts.push(verdict);
      if (!json) console.log(printable(describeVerdict(verdict, dryRun)));
    }
  });
  if (json) printJson(verdicts);
  else if (verdicts.length === 0) note('There is no team to prune.');
  else if (verdicts.some(({ deleted }) => !deleted))
    note('Run those commands in your repository to keep the work, and prune again. --force deletes it instead.');
}

/** Null when someone else has deleted the team meanwhile. */
async function pruneTeam(
  daemon: DaemonClient,
  { name: team, lastSeq }: Team,
  { dryRun, force = false }: PruneOptions,
): Promise<Verdict | null> {
  try {
    const { work, problem } = await readUnpublished(daemon, team);
    const deleted = work.length === 0 || force;
    if (deleted && !dryRun) await daemon.call('deleteTeam', { team, query: { ifLastSeq: lastSeq } });
    return { team, deleted, work, problem };
  } catch (error) {
    if (isRefusal(error, 'team_active')) return { team, deleted: false, work: [], problem: error.message };
    if (isRefusal(error, 'team_not_found')) return null;
    throw error;
  }
}

export async function readUnpublished(daemon: DaemonClient, team: string): Promise<Unpublished> {
  const found = await daemon.call('getUnpublished', { team });
  const work = found.work.map((piece) => ({ ...piece, command: withServerUrl(piece.command, daemon.client.url) }));
  return { ...found, work };
}

export function describeVerdict({ team, deleted, work, problem }: Verdict, dryRun = false): string {
  const [deletes, keeps] = dryRun ? ['Would delete', 'Would keep'] : ['Deleted', 'Kept'];
  const why = `${deleted ? 'with' : 'for'} work that was not found in its repository or on the remote:`;
  const canRescue = !deleted || dryRun;
  const asksForPassword = canRescue && work.some(({ command }) => /https?:\/\//.test(command));
  return [
    `${deleted ? deletes : keeps} ${team}${work.length === 0 ? '.' : `, ${why}`}`,
    ...work.map(
      ({ description, commit, command }) =>
        `  ${description} (${commit.slice(0, 8)})${canRescue ? `\n    ${command}` : ''}`,
    ),
    ...(asksForPassword ? ['  When git asks for a password, give it your token.'] : []),
    ...(problem ? [`  ${problem}`] : []),
  ].join('\n');
}
