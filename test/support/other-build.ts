import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

const ROOT = resolve(import.meta.dirname, '../..');

/** A copy of the build, whose migrations a test can change. Give its `bin` to a deployment to run it. */
export function copyBuild(dir) {
  for (const name of ['bin', 'dist', 'package.json']) cpSync(join(ROOT, name), join(dir, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(dir, 'node_modules'));
  const migrations = join(dir, 'dist/schema/migrations');
  const edit = (name, change) =>
    writeFileSync(join(migrations, name), change(readFileSync(join(migrations, name), 'utf8')));
  return {
    bin: join(dir, 'bin/muster.js'),
    edit,
    addMigration(...statements) {
      writeFileSync(join(migrations, 'later.sql'), statements.join(';--> statement-breakpoint\n'));
      edit('meta/_journal.json', (text) => {
        const { entries, ...journal } = JSON.parse(text);
        return JSON.stringify({ ...journal, entries: [...entries, { ...entries.at(-1), tag: 'later' }] });
      });
    },
  };
}
