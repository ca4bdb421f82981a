import type { Command } from '../command.ts';
import { readConfig } from '../config/config.ts';
import type { Check } from '../doctor/check.ts';
import { type Json, oneLine, painterFor, printResult, type Style } from '../terminal/output.ts';

const STYLES: Record<Check['status'], Style> = { ok: 'green', warning: 'yellow', problem: 'red', skipped: 'dim' };

export function addDoctorCommand(program: Command): void {
  program
    .command('doctor')
    .description(
      "check git, the sandbox, the database, the queue, workers, the model, other vendors' agents and forges, and say how to mend each",
    )
    .jsonOption()
    .examples('muster doctor', 'MUSTER_URL=https://muster.example.com muster doctor --json')
    .action(async ({ json }: Json) => {
      const { examine } = await import('../doctor/examine.ts');
      const checks = await examine(readConfig(process.env));
      const ok = checks.every(({ status }) => status !== 'problem');
      printResult(json, { ok, checks }, checks.flatMap(linesOf).join('\n'));
      process.exitCode = ok ? 0 : 1;
    });
}

function linesOf({ name, status, detail, remedy }: Check): string[] {
  const paint = painterFor(process.stdout);
  const line = `${paint(STYLES[status], status.padEnd(9))}${paint('bold', name.padEnd(10))}${oneLine(detail)}`;
  return remedy ? [line, `${' '.repeat(19)}${remedy}`] : [line];
}
