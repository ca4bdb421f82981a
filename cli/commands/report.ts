import type { Command } from 'commander';
import { readConfig } from '../config.ts';
import { connect } from '../connect.ts';
import { printable } from '../terminal.ts';

export function addReportCommand(program: Command): void {
  program
    .command('report')
    .description('print what a team landed, what failed and what it cost, as Markdown')
    .argument('<team>')
    .option('--json', 'print JSON')
    .action(async (team: string, { json }: { json?: boolean }) => {
      const { client, close } = await connect(readConfig(process.env), 'records');
      const report = await client.call('getReport', { team }).finally(close);
      process.stdout.write(json ? `${JSON.stringify(report, null, 2)}\n` : printable(report.markdown));
    });
}
