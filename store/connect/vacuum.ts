import type { PGlite } from '@electric-sql/pglite';

/** Much the rule of Postgres's own autovacuum: a tenth of a table has changed, or its rows are due to be frozen. */
const TABLES_IN_NEED = `
  select relid::regclass::text as name from pg_stat_all_tables join pg_class on pg_class.oid = relid
  where greatest(n_dead_tup, n_mod_since_analyze) > 50 + reltuples / 10 or age(relfrozenxid) > 200000000`;

/** Vacuuming every table would stop the process for half a second, even when nothing has changed. */
export async function vacuumWhereNeeded(pglite: PGlite): Promise<void> {
  await pglite.exec('select pg_stat_force_next_flush()');
  const { rows } = await pglite.query<{ name: string }>(TABLES_IN_NEED);
  for (const { name } of rows) await pglite.exec(`vacuum analyze ${name}`);
}
