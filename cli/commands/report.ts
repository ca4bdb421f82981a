import type { Command } from 'commander';
import { withDaemon } from '../connection/daemon-client.ts';
import { examples } from '../terminal/format.ts';
import { printable, printJson } from '../terminal/output.ts';

export function addReportCommand(program: Command): void {
  program
    .command('report')
    .description('print what a team landed, what failed and what it cost, as Markdown')
    .argument('<team>')
    .option('--json', 'print JSON')
    .addHelpText('after', examples('muster report nightly > report.md'))
    .action(async (team: string, { json }: { json?: boolean }) => {
      const report = await withDaemon((daemon) => daemon.call('getReport', { team }));
      if (json) printJson(report);
      else process.stdout.write(printable(report.markdown));
    });
}
