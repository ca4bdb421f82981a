import type { Command } from 'commander';
import { readConfig } from '../config.ts';
import { Link } from '../link.ts';
import { printable } from '../terminal.ts';

export function addReportCommand(program: Command): void {
  program
    .command('report')
    .description('print what a team landed, what failed and what it cost, as Markdown')
    .argument('<team>')
    .option('--json', 'print JSON')
    .action(async (team: string, { json }: { json?: boolean }) => {
      const link = await Link.open(readConfig(process.env), 'records');
      const report = await link.call('getReport', { team }).finally(() => link.close());
      process.stdout.write(json ? `${JSON.stringify(report, null, 2)}\n` : printable(report.markdown));
    });
}
