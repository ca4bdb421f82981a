import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { sql } from 'drizzle-orm';
import { readMigrationFiles } from 'drizzle-orm/migrator';
import { integer, pgSchema } from 'drizzle-orm/pg-core';
import { installation } from '../../schema/tables/index.ts';
import { type Database, only } from '../store.ts';

const migrationsFolder = fileURLToPath(new URL('../../schema/migrations', import.meta.url));
const applied = pgSchema('muster').table('migrations', { number: integer().primaryKey() });

/**
 * Brings the `muster` schema up to date and returns the installation's id. Drizzle's own migrator reads its
 * ledger outside any lock, so two processes that start together would both apply a migration.
 */
export function migrate(db: Database): Promise<string> {
  const migrations = readMigrationFiles({ migrationsFolder });
  return db.transaction(async (tx) => {
    await tx.execute(sql`select pg_advisory_xact_lock(hashtext('muster migrations'))`);
    await tx.execute(sql`create schema if not exists muster`);
    await tx.execute(sql`create table if not exists muster.migrations (number integer primary key)`);
    const done = await tx.$count(applied);
    if (done > migrations.length) {
      throw new Error('This database was written by a newer Muster. Upgrade Muster to open it.');
    }
    for (const [number, migration] of migrations.entries()) {
      if (number < done) continue;
      for (const statement of migration.sql) await tx.execute(sql.raw(statement));
      await tx.insert(applied).values({ number });
    }
    const [existing] = await tx.select().from(installation);
    return (existing ?? only(await tx.insert(installation).values({ id: randomUUID() }).returning())).id;
  });
}
