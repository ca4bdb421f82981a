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

function importsOf(folder) {
  const files = readdirSync(join(ROOT, folder), { recursive: true }).filter((name) => /\.tsx?$/.test(name));
  return files.flatMap((name) => {
    const file = join(folder, name);
    const targets = readFileSync(join(ROOT, file), 'utf8').matchAll(/(?:from|import)\s*\(?'([^']+)'/g);
    return [...targets].map(([, target]) => ({ file, target }));
  });
}

test.each(Object.entries(MAY_IMPORT))('%s imports only what its layer allows', (folder, allowed) => {
  const own = importsOf(folder).filter(({ target }) => target.startsWith('.'));
  expect(own).not.toEqual([]);
  const reached = ({ file, target }) => join(dirname(file), target).split('/')[0];
  expect(own.filter((edge) => ![folder, ...allowed].includes(reached(edge)))).toEqual([]);
});

test('only the store and the tables know of SQL', () => {
  const others = Object.keys(MAY_IMPORT).filter((folder) => folder !== 'store' && folder !== 'schema');
  expect(
    others
      .flatMap(importsOf)
      .filter(({ target }) => /^(drizzle-orm|postgres|@electric-sql|bullmq|ioredis)/.test(target)),
  ).toEqual([]);
});

test("the version that Muster reports is the package's", () => {
  expect(VERSION).toBe(JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).version);
});
