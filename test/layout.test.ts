import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { VERSION } from '../schema/version.ts';

const ROOT = resolve(import.meta.dirname, '..');
const CORE = ['schema', 'prompts', 'store', 'workspace'];
const MAY_IMPORT = {
  schema: [],
  prompts: ['schema'],
  store: ['schema'],
  workspace: ['schema'],
  server: CORE,
  workers: CORE,
  client: ['schema'],
  web: ['schema', 'client'],
  cli: [...CORE, 'server', 'workers', 'client'],
};
const FOLDERS = Object.keys(MAY_IMPORT);
const OUTSIDE_STORE = FOLDERS.filter((folder) => folder !== 'store');

const sourcesOf = (folder) =>
  readdirSync(join(ROOT, folder), { recursive: true })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => ({ file: join(folder, name), text: readFileSync(join(ROOT, folder, name), 'utf8') }));

/** Type imports and dynamic ones count too. */
const importsOf = (folder) =>
  sourcesOf(folder).flatMap(({ file, text }) =>
    [...text.matchAll(/(?:from|import)\s*\(?'([^']+)'/g)].map(([, target]) => ({ file, target })),
  );

const arrowsOf = (folder) =>
  importsOf(folder)
    .filter(({ target }) => target.startsWith('.'))
    .map(({ file, target }) => ({ from: file, to: join(dirname(file), target) }));

/** The arrows that lie on a circle, once each file stands for the first `depth` names of its path. */
function arrowsOnCircles(arrows, depth) {
  const partOf = (file) => file.split('/').slice(0, depth).join('/');
  const crossing = arrows.filter(({ from, to }) => partOf(from) !== partOf(to));
  const next = new Map();
  for (const { from, to } of crossing) next.set(partOf(from), (next.get(partOf(from)) ?? new Set()).add(partOf(to)));
  const leadsBack = ({ from, to }) => {
    const reached = new Set([partOf(to)]);
    for (const part of reached) for (const other of next.get(part) ?? []) reached.add(other);
    return reached.has(partOf(from));
  };
  return crossing.filter(leadsBack).map(({ from, to }) => `${from} -> ${to}`);
}

test.each(Object.entries(MAY_IMPORT))('%s imports only what its layer allows', (folder, allowed) => {
  expect(arrowsOf(folder)).not.toEqual([]);
  expect(arrowsOf(folder).filter(({ to }) => ![folder, ...allowed].includes(to.split('/')[0]))).toEqual([]);
});

test('a circle is found between folders whose files form none', () => {
  const arrows = [
    { from: 'top/a/one.ts', to: 'top/b/one.ts' },
    { from: 'top/b/two.ts', to: 'top/a/two.ts' },
    { from: 'top/c.ts', to: 'top/a/one.ts' },
  ];
  expect(arrowsOnCircles(arrows, 2)).toEqual(['top/a/one.ts -> top/b/one.ts', 'top/b/two.ts -> top/a/two.ts']);
  expect(arrowsOnCircles(arrows, 3)).toEqual([]);
});

// The store's parts settle one another: a task that ends wakes an agent, and an agent that ends frees a task.
test.each(OUTSIDE_STORE)('the parts of %s form no circle, at any depth', (folder) => {
  for (const depth of [2, 3, 4]) expect(arrowsOnCircles(arrowsOf(folder), depth)).toEqual([]);
});

test.each(['workers', 'workspace'])('the architecture page has the parts of %s in their order', (folder) => {
  const page = readFileSync(join(ROOT, 'docs/architecture.md'), 'utf8');
  const rows = page.split(`| In \`${folder}/\``)[1].split('\n\n')[0].split('\n').slice(2);
  const parts = rows.map((row) => row.split('|')[1].match(/[\w.-]+/g));
  expect(parts.flat().sort()).toEqual(readdirSync(join(ROOT, folder)).sort());
  const partOf = (file) => file.split('/')[1];
  const rowOf = (file) => parts.findIndex((row) => row.includes(partOf(file)));
  const crossing = arrowsOf(folder).filter(
    ({ from, to }) => to.startsWith(`${folder}/`) && partOf(from) !== partOf(to),
  );
  expect(crossing.filter(({ from, to }) => rowOf(to) <= rowOf(from))).toEqual([]);
});

test('only the store and the tables know of SQL', () => {
  expect(
    OUTSIDE_STORE.filter((folder) => folder !== 'schema')
      .flatMap(importsOf)
      .filter(({ target }) => /^(drizzle-orm|postgres|@electric-sql|bullmq|ioredis)/.test(target)),
  ).toEqual([]);
});

test('only the store changes a row', () => {
  const uses = OUTSIDE_STORE.flatMap(sourcesOf).flatMap(({ file, text }) =>
    [...text.matchAll(/(?<![\w-])tx\.(\w+)|\bdb\.(insert|update|delete|execute)\b/g)].map(([use]) => `${file}: ${use}`),
  );
  expect(uses).not.toEqual([]);
  expect(uses.filter((use) => !/ tx\.(team|now|db|sharedDb)$/.test(use))).toEqual([]);
});

test("the version that Muster reports is the package's", () => {
  expect(VERSION).toBe(JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).version);
});
