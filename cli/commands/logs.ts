import type { Command } from 'commander';
import { withDaemon } from '../connection/daemon-client.ts';
import { examples } from '../terminal/format.ts';
import { printable, printJson } from '../terminal/output.ts';

export function addLogsCommand(program: Command): void {
  program
    .command('logs')
    .description('print the whole output of one run of setup and verify')
    .argument('<team>')
    .requiredOption('--check <id>', 'the run, as progress, status and the report name it')
    .option('--json', 'print the run as JSON')
    .addHelpText('after', examples('muster logs nightly --check 12 | less'))
    .action(async (team: string, { check, json }: { check: string; json?: boolean }) => {
      const run = await withDaemon((daemon) => daemon.call('getCheck', { team, check }));
      if (json) printJson(run);
      else console.log(printable(`$ ${run.command}\n${run.output}`));
    });
}
