import { createHash } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

/** Making a PGlite database takes seconds, so tests copy one that is kept for as long as the schema stays the same. */
export async function databaseTemplate() {
  const root = resolve(import.meta.dirname, '../..');
  const migrations = readdirSync(join(root, 'schema/migrations')).filter((name) => name.endsWith('.sql'));
  const hash = createHash('sha1').update(readFileSync(join(root, 'package-lock.json')));
  hash.update(readFileSync(join(root, 'store/connect/ledger.ts')));
  for (const name of migrations) hash.update(readFileSync(join(root, 'schema/migrations', name)));
  const cache = join(root, 'node_modules/.cache/muster-test');
  const template = join(cache, hash.digest('hex'));
  if (!existsSync(template)) {
    const { default: pino } = await import('pino');
    const { openEmbedded } = await import('../../store/connect/embedded.ts');
    mkdirSync(cache, { recursive: true });
    const draft = mkdtempSync(join(cache, 'draft-'));
    await (await openEmbedded(draft, pino({ level: 'silent' }))).close();
    if (!existsSync(template)) renameSync(join(draft, 'db'), template);
    rmSync(draft, { recursive: true });
  }
  return template;
}

export async function setup() {
  await databaseTemplate();
  process.env.MUSTER_TEST_LEFTOVERS = mkdtempSync(join(tmpdir(), 'muster-leftovers-'));
}

/** A test worker has no hook for its own end, so what it keeps running is ended with the whole run. */
export function noteLeftover({ dir, server, worker }) {
  const pids = [...new Set([server.process.pid, worker.process.pid])];
  writeFileSync(join(process.env.MUSTER_TEST_LEFTOVERS, `${pids[0]}.json`), JSON.stringify({ dir, pids }));
}

export function teardown() {
  const notes = process.env.MUSTER_TEST_LEFTOVERS;
  for (const name of readdirSync(notes)) {
    const { dir, pids } = JSON.parse(readFileSync(join(notes, name), 'utf8'));
    for (const pid of pids) {
      try {
        process.kill(-pid, 'SIGKILL');
      } catch (error) {
        if (error.code !== 'ESRCH') throw error;
      }
    }
    rmSync(dir, { recursive: true, force: true, maxRetries: 10 });
  }
  rmSync(notes, { recursive: true });
}
