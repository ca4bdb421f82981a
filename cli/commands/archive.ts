import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { counted } from '../../schema/basics/text.ts';
import type { Contents } from '../archive/export.ts';
import type { Command } from '../command.ts';
import { type Config, readConfig } from '../config/config.ts';
import { type Json, printJson } from '../terminal/output.ts';
import { interruption } from '../terminal/signals.ts';
import { UsageError } from '../usage-error.ts';

export function addArchiveCommands(program: Command): void {
  program
    .command('export <file>')
    .description('write every team, with its conversations and files, to one archive')
    .option('--force', 'replace the file if it exists')
    .jsonOption()
    .examples('muster export backup.muster')
    .action(async (file: string, { force, json }: { force?: boolean; json?: boolean }) => {
      const [config, path] = [localConfig(), resolve(file)];
      if (existsSync(path) && !force) throw new Error(`${path} exists. Choose another name, or pass --force.`);
      const { exportAll } = await import('../archive/export.ts');
      const contents = await exportAll(config, path, interruption());
      if (json) printJson({ file: path, ...contents }, 0);
      else console.log(`Exported ${count(contents)} to ${path}.`);
    });
  program
    .command('import <file>')
    .description('fill an empty data directory or cluster from an archive')
    .jsonOption()
    .examples('MUSTER_DATA_DIR=~/restored muster import backup.muster')
    .action(async (file: string, { json }: Json) => {
      const [config, path] = [localConfig(), resolve(file)];
      const { importAll } = await import('../archive/import.ts');
      const contents = await importAll(config, path, interruption());
      if (json) printJson({ file: path, ...contents }, 0);
      else console.log(`Imported ${count(contents)}. Unfinished work goes on when Muster starts.`);
    });
}

/** With only MUSTER_URL set, every other command means that daemon, and these two would quietly mean another. */
function localConfig(): Config {
  const config = readConfig(process.env);
  if (!config.serverUrl || config.cluster) return config;
  throw new UsageError("This command reads the data itself. Run it on the daemon's machine, without MUSTER_URL.");
}

const count = ({ teams, hubs }: Contents): string => `${counted(teams, 'team')} and ${counted(hubs, 'hub')}`;
