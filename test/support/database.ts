// For states that only an earlier release, or a fault, would leave behind.
import { join } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import postgres from 'postgres';

export const stop = (muster) => Promise.all(muster.children.map((child) => child.kill('SIGTERM')));

/** Runs statements on the database of a deployment that is stopped. */
export async function execute(muster, statements) {
  if (muster.isCluster) {
    const sql = postgres(muster.env.MUSTER_DATABASE_URL, { max: 1, onnotice: () => undefined });
    return sql.unsafe(statements).finally(() => sql.end());
  }
  const pglite = await PGlite.create(join(muster.dataDir, 'db'));
  return pglite.exec(statements).finally(() => pglite.close());
}
