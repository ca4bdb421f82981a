import { drizzle } from 'drizzle-orm/postgres-js';
import postgres from 'postgres';
import { describeError } from '../../schema/basics/errors.ts';
import type { Records } from '../store.ts';

/**
 * A cluster's database without its Redis. The session has a name of its own, since daemons end their own kind's
 * sessions when those idle in a transaction, as this one does while it waits for the disk.
 */
export async function openClusterRecords(databaseUrl: string): Promise<Records> {
  const pool = postgres(databaseUrl, {
    max: 1,
    connect_timeout: 5,
    connection: { application_name: 'muster-archive', client_min_messages: 'error' },
  });
  const db = drizzle(pool, { casing: 'snake_case' });
  const close = (): Promise<void> => pool.end({ timeout: 2 });
  await pool`select 1`.catch(async (error: unknown) => {
    await close();
    throw new Error(`Could not open the database at MUSTER_DATABASE_URL: ${describeError(error)}`);
  });
  return { mode: 'cluster', db, close };
}
