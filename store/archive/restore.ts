import { fileURLToPath } from 'node:url';
import { getTableName, sql } from 'drizzle-orm';
import { readMigrationFiles } from 'drizzle-orm/migrator';
import type { PgTable } from 'drizzle-orm/pg-core';
import type { RowsRecord } from '../../schema/archive.ts';
import { installation, preambles, teams, workers } from '../../schema/tables/index.ts';
import { migrate } from '../connect/migrate.ts';
import type { Database } from '../store.ts';
import { allTables, queryRows } from '../tables.ts';

const migrationsFolder = fileURLToPath(new URL('../../schema/migrations', import.meta.url));

/** What an installation with no teams may hold, and lose without harm. */
const DISPOSABLE: PgTable[] = [installation, workers, preambles];

export const knownMigrations = (): number => readMigrationFiles({ migrationsFolder }).length;

/**
 * Fills an empty installation in one transaction, and returns how many teams it then has. The tables are rebuilt as
 * they were after `migrations` migrations, so older rows fit, and are then upgraded like any other database.
 */
export function restoreDatabase(
  db: Database,
  migrations: number,
  load: (insert: (record: RowsRecord) => Promise<void>) => Promise<void>,
): Promise<number> {
  return db.transaction(async (tx) => {
    await tx.execute(sql`select pg_advisory_xact_lock(hashtext('muster migrations'))`);
    await assertUnused(tx);
    await rebuildSchema(tx, migrations);
    await load((record) => insertRows(tx, record));
    await advanceCounters(tx);
    await migrate(tx);
    return tx.$count(teams);
  });
}

async function assertUnused(tx: Database): Promise<void> {
  for (const table of allTables().filter((table) => !DISPOSABLE.includes(table))) {
    if ((await tx.$count(table)) === 0) continue;
    throw new Error(
      `The target is not empty: it has ${getTableName(table)}. Import into a new data directory or database.`,
    );
  }
  const daemons = await queryRows(
    tx,
    sql`select pid from pg_stat_activity where application_name = 'muster' and datname = current_database()`,
  );
  if (daemons.length > 0) throw new Error('Muster is running on the target database. Stop its servers and workers.');
}

async function rebuildSchema(tx: Database, migrations: number): Promise<void> {
  // The schema itself and the ledger stay, with whatever owner and grants they were given.
  await tx.execute(sql`drop table ${sql.join(allTables(), sql`, `)} cascade`);
  await tx.execute(sql`delete from muster.migrations where number >= ${migrations}`);
  for (const migration of readMigrationFiles({ migrationsFolder }).slice(0, migrations)) {
    for (const statement of migration.sql) await tx.execute(sql.raw(statement));
  }
}

async function insertRows(tx: Database, { table, rows }: RowsRecord): Promise<void> {
  const target = sql`muster.${sql.identifier(table)}`;
  await tx.execute(
    sql`insert into ${target} overriding system value
        select * from json_populate_recordset(null::${target}, ${`[${rows.join()}]`}::text::json)`,
  );
}

/** Rows came with their ids, so each counter must go on from the highest. */
async function advanceCounters(tx: Database): Promise<void> {
  const counters = await queryRows<{ relation: string; field: string; sequence: string }>(
    tx,
    sql`select table_name::text as relation, column_name::text as field,
               pg_get_serial_sequence(format('muster.%I', table_name), column_name) as sequence
        from information_schema.columns where table_schema = 'muster' and is_identity = 'YES'`,
  );
  for (const { relation, field, sequence } of counters) {
    await tx.execute(
      sql`select setval(${sequence}::text::regclass, max(${sql.identifier(field)})) from muster.${sql.identifier(relation)}`,
    );
  }
}
