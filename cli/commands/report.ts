import type { Command } from '../command.ts';
import { callDaemon } from '../connection/daemon-client.ts';
import { type Json, printable, printJson } from '../terminal/output.ts';

export function addReportCommand(program: Command): void {
  program
    .command('report <team>')
    .description('print what a team landed, what failed and what it cost, as Markdown')
    .jsonOption()
    .examples('muster report nightly > report.md')
    .action(async (team: string, { json }: Json) => {
      const report = await callDaemon('getReport', { team });
      if (json) printJson(report);
      else process.stdout.write(printable(report.markdown));
    });
}
