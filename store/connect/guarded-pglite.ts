import { statfsSync } from 'node:fs';
import { PGlite, type QueryOptions, type Results, type Transaction } from '@electric-sql/pglite';
import { PreparingPglite } from './preparing-pglite.ts';

/** Room for a new 16 MiB segment of the write-ahead log, and for the largest transaction, in the log and in tables. */
const RESERVE_MIB = 64;

function hasRoom(directory: string): boolean {
  const { bavail, bsize } = statfsSync(directory);
  return bavail * bsize >= RESERVE_MIB * 2 ** 20;
}

/** Fails, with the system's own code, while the disk has too little room for the database to write safely. */
export function assertRoom(directory: string): void {
  if (hasRoom(directory)) return;
  const message = `The disk is full: the database in ${directory} needs ${RESERVE_MIB} MiB free. Work goes on once there is room.`;
  throw Object.assign(new Error(message), { code: 'ENOSPC' });
}

/**
 * Postgres panics when it cannot write its log, and expects to be restarted. PGlite carries on, and acknowledges
 * writes that are never stored. So this one writes nothing near a full disk, and answers nothing after a panic.
 */
export class GuardedPglite extends PreparingPglite {
  readonly #directory: string;
  readonly #panic = new AbortController();

  constructor(directory: string) {
    // Postgres clears its whole cache on starting, and the system caches the files as well, so a small one will do.
    super(directory, { startParams: [...PGlite.defaultStartParams, '-c', 'shared_buffers=32MB'] });
    this.#directory = directory;
  }

  /** Aborts on a panic. Only opening the directory again, which replays the log, mends that. */
  get panicked(): AbortSignal {
    return this.#panic.signal;
  }

  hasRoom(): boolean {
    return hasRoom(this.#directory);
  }

  assertRoom(): void {
    assertRoom(this.#directory);
  }

  override async transaction<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    this.assertRoom();
    return super.transaction(work);
  }

  override async query<T>(text: string, params?: unknown[], options?: QueryOptions): Promise<Results<T>> {
    if (!text.startsWith('select ')) this.assertRoom();
    return super.query(text, params, options);
  }

  /** Every statement passes through here. */
  override async execProtocolStream(
    ...args: Parameters<PGlite['execProtocolStream']>
  ): ReturnType<PGlite['execProtocolStream']> {
    this.panicked.throwIfAborted();
    try {
      return await super.execProtocolStream(...args);
    } catch (error) {
      if (error instanceof Error && 'severity' in error && error.severity === 'PANIC') this.#panic.abort(error);
      throw error;
    }
  }
}
