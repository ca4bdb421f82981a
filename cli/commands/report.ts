import type { Command } from '../command.ts';
import { callDaemon } from '../connection/daemon-client.ts';
import { type Json, printable, printJson, printResult } from '../terminal/output.ts';

export function addReportCommands(program: Command): void {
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

  program
    .command('logs <team>')
    .description('print the whole output of one run of setup and verify')
    .requiredOption('--check <id>', 'the run, as progress, status and the report name it')
    .jsonOption('print the run as JSON')
    .examples('muster logs nightly --check 12 | less')
    .action(async (team: string, { check, json }: { check: string; json?: boolean }) => {
      const run = await callDaemon('getCheck', { team, check });
      printResult(json, run, printable(`$ ${run.command}\n${run.output}`));
    });
}
