import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';

/** Making a PGlite database takes seconds, so tests copy one that is kept for as long as the schema stays the same. */
export async function databaseTemplate() {
  const root = resolve(import.meta.dirname, '../..');
  const migrations = readdirSync(join(root, 'schema/migrations')).filter((name) => name.endsWith('.sql'));
  const hash = createHash('sha1').update(readFileSync(join(root, 'package-lock.json')));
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
}
