import type { Command } from '../command.ts';
import { isRefusal, withDaemon } from '../connection/daemon-client.ts';
import { type Json, printable, printResult } from '../terminal/output.ts';
import { describeVerdict, readUnpublished } from './prune.ts';

export function addDeleteCommand(program: Command): void {
  program
    .command('delete <team>')
    .description('delete a team with its transcripts, unless that would lose work; its branch in your repository stays')
    .option('--force', 'even if it is at work, or has work that is not in your repository or on its remote')
    .jsonOption()
    .examples('muster delete nightly')
    .action(remove);
}

function remove(team: string, { force = false, json }: Json & { force?: boolean }): Promise<void> {
  return withDaemon(async (daemon) => {
    const { work, problem, lastSeq } = await readUnpublished(daemon, team);
    const verdict = { team, deleted: force || work.length === 0, work, problem };
    if (verdict.deleted)
      await daemon
        .call('deleteTeam', { team, query: force ? { force: 'true' } : { ifLastSeq: lastSeq } })
        .catch((error: unknown) => {
          if (!isRefusal(error, 'team_active')) throw error;
          throw new Error(`Team ${team} is at work. Stop it first with "muster stop ${team}", or pass --force.`);
        });
    printResult(json, verdict, printable(describeVerdict(verdict)));
    if (!verdict.deleted)
      throw new Error('Run those commands in your repository to keep the work, and delete again. --force loses it.');
  });
}
