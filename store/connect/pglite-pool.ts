import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { PgPool, PgPoolClient, PgQueryResult } from 'bullmq';
import type { GuardedPglite } from './guarded-pglite.ts';

const FULL_DISK_PAUSE_MS = 500;

/**
 * PGlite in the shape of a `pg.Pool`, which is all that BullMQ's Postgres backend asks for. Every "connection" is
 * PGlite's one session, so BullMQ's migrations, which open a transaction by hand, must run before anything else.
 */
export class PglitePool extends EventEmitter implements PgPool {
  readonly #pglite: GuardedPglite;

  constructor(pglite: GuardedPglite) {
    super();
    this.#pglite = pglite;
  }

  hasRoom(): boolean {
    return this.#pglite.hasRoom();
  }

  async query<Row>(text: string, params: readonly unknown[] = []): Promise<PgQueryResult<Row>> {
    // Any of BullMQ's statements may write. They wait for room, since after an error it would try again without pause.
    while (!this.hasRoom()) await sleep(FULL_DISK_PAUSE_MS, undefined, { ref: false });
    // Only the simple protocol takes several statements at once, as a migration has.
    const result =
      params.length > 0 ? await this.#pglite.query(text, [...params]) : (await this.#pglite.exec(text)).at(-1);
    const rows = (result?.rows ?? []) as Row[];
    return { rows, rowCount: result?.affectedRows || rows.length };
  }

  async connect(): Promise<PgPoolClient> {
    const client = new EventEmitter();
    const release = this.#pglite.onNotification((channel, payload) =>
      client.emit('notification', { channel, payload }),
    );
    return Object.assign(client, { query: this.query.bind(this), release });
  }

  async end(): Promise<void> {
    this.removeAllListeners();
  }
}
