// A JSON column with no schema is read as it was stored. So the compiler must find that whatever a release could store
// there is still of the column's type: a new field is optional, and no alternative goes.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { getTableColumns, is, Table } from 'drizzle-orm';
import { expect, onTestFinished, test } from 'vitest';
import { json } from '../../schema/tables/columns.ts';
import * as tables from '../../schema/tables/index.ts';
import { releases, unpack } from './recordings.ts';

const ROOT = resolve(import.meta.dirname, '../..');

/** By release, the columns whose values a later migration rewrites, such as `teams.source`. */
const REWRITTEN = {};

/** What the releases called a column that has been renamed since. */
const FORMERLY = { 'agents.carryOver': 'handover' };

const readAsStored = json().config.customTypeParams.fromDriver;
const columns = Object.entries(tables)
  .filter(([, table]) => is(table, Table))
  .flatMap(([table, definition]) =>
    Object.entries(getTableColumns(definition))
      .filter(([, { config }]) => config.customTypeParams?.fromDriver === readAsStored)
      .map(([column]) => ({ table, column, name: `${table}.${column}` })),
  );

const PRELUDE = `
  import type * as released from './schema/tables/index.ts';
  import type * as current from '${ROOT}/schema/tables/index.ts';
  type TypeIn<Tables, T extends string, C extends string> =
    Tables extends Record<T, { $inferSelect: Record<C, infer Type> }> ? Type : never;
  declare function stored<T extends string, C extends string>(table: T, column: C): TypeIn<typeof released, T, C>;
  declare const read: <T extends string, C extends string>(t: T, c: C) => (value: TypeIn<typeof current, T, C>) => void;
`.replaceAll('\n', '');

test.each(releases())('JSON that release %s stored with no schema is still of its type', (release) => {
  // Inside the project, so that the release's schema finds its libraries.
  mkdirSync(join(ROOT, 'node_modules/.cache'), { recursive: true });
  const dir = mkdtempSync(join(ROOT, 'node_modules/.cache/stored-types-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  unpack(release, 'schema', dir);

  const checked = columns.filter(({ name }) => !REWRITTEN[release]?.includes(name));
  const lines = [
    ...checked.map(
      ({ table, column, name }) => `read('${table}', '${column}')(stored('${table}', '${FORMERLY[name] ?? column}'));`,
    ),
    // This one must fail, or the others prove nothing.
    `read('teams', 'source')(stored('teams', 'head'));`,
  ];
  writeFileSync(join(dir, 'check.ts'), [PRELUDE, ...lines].join('\n'));
  writeFileSync(join(dir, 'package.json'), '{"type": "module"}');
  const compilerOptions = { noEmit: true, rootDir: ROOT };
  const project = { extends: join(ROOT, 'tsconfig.json'), compilerOptions, include: ['check.ts'] };
  writeFileSync(join(dir, 'tsconfig.json'), JSON.stringify(project));

  const { stdout } = spawnSync(join(ROOT, 'node_modules/.bin/tsc'), ['--pretty', 'false'], {
    cwd: dir,
    encoding: 'utf8',
  });
  const errors = [...stdout.matchAll(/^check\.ts\((\d+),\d+\): (.*(?:\n .*)*)/gm)];
  const misfits = errors.map(([, line, error]) => `${checked[line - 2]?.name ?? 'the control'}: ${error}`);
  expect(misfits).toEqual([expect.stringMatching(/^the control: .*Snapshot/)]);
});
