import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ApiError,
  type Client,
  ConnectionError,
  type Frame,
  type ItemOf,
  type ListOperation,
  type Request,
  type StreamOptions,
} from '../../client/index.ts';
import { API, type Operation, type ResponseOf } from '../../schema/api/routes/index.ts';
import { awakeDeadline } from '../../schema/basics/awake-time.ts';
import type { ErrorCode } from '../../schema/basics/errors.ts';
import type { Page } from '../../schema/basics/fields.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { type Config, readConfig } from '../config/config.ts';
import { note } from '../terminal/output.ts';
import { type Connection, connect, findDaemon, type Need, needsModel } from './connect.ts';
import { type WantedTypes, whyCannotRun } from './runnable.ts';

const OUTAGE_PATIENCE_MS = 120_000;
const RETRY_MS = 250;

export const isRefusal = (error: unknown, code: ErrorCode): error is ApiError =>
  error instanceof ApiError && error.problem.code === code;

const isOutage = (error: unknown): boolean => error instanceof ConnectionError || isRefusal(error, 'unavailable');

/**
 * A command's way to a daemon, which outlasts any one daemon: a server may restart, and one that another command
 * runs for itself ends with that command.
 */
export class DaemonClient {
  readonly #config: Config;
  readonly #need: Need;
  readonly #wanted: WantedTypes;
  #connection: Connection;
  /** Until MUSTER_URL has answered once, silence means a wrong address rather than an outage. */
  #isProven: boolean;
  /** Set during an outage. */
  #outageDeadline: AbortSignal | null = null;

  /** The daemon ends with the command that runs it. */
  get isTransient(): boolean {
    return this.#connection.isTransient;
  }

  static async open(config: Config, need: Need, wanted: WantedTypes = {}): Promise<DaemonClient> {
    return new DaemonClient(config, need, wanted, await connect(config, need, wanted));
  }

  private constructor(config: Config, need: Need, wanted: WantedTypes, connection: Connection) {
    this.#config = config;
    this.#need = need;
    this.#wanted = wanted;
    this.#connection = connection;
    this.#isProven = config.serverUrl === undefined;
  }

  get client(): Client {
    return this.#connection.client;
  }

  /** This command runs the daemon. */
  get isOwn(): boolean {
    return this.#connection.isOwn;
  }

  /** Repeats a request until it is answered. Its idempotency key makes that safe. */
  async call<Op extends Operation>(operation: Op, request: Request<Op>): Promise<ResponseOf<Op>> {
    const idempotencyKey = API[operation].method === 'POST' ? randomUUID() : undefined;
    for (;;) {
      try {
        const response = await this.client.call(operation, { idempotencyKey, ...request });
        this.#isProven = true;
        this.#outageDeadline = null;
        return response;
      } catch (error) {
        await this.#recoverFrom(error);
      }
    }
  }

  /** Every page of a list. */
  async list<Op extends ListOperation>(operation: Op, request: Request<Op>): Promise<ItemOf<Op>[]> {
    const items: ItemOf<Op>[] = [];
    for (let cursor: string | null = '0'; cursor !== null; ) {
      const query: object = { ...request.query, limit: LIMITS.pageSize, cursor };
      const page = (await this.call(operation, { ...request, query })) as Page<ItemOf<Op>>;
      items.push(...page.data);
      cursor = page.nextCursor;
    }
    return items;
  }

  /** The client's stream, which after an outage goes on with whichever daemon is there. */
  stream(team: string, options: StreamOptions): AsyncGenerator<Frame, void> {
    return this.client.stream(team, {
      ...options,
      onState: (state) => {
        if (state.status === 'open') this.#outageDeadline = null;
        options.onState?.(state);
      },
      reconnect: async (error) => {
        await this.#recoverFrom(error);
        return this.client;
      },
    });
  }

  /** After an outage, looks for a daemon again. Any other error is thrown on, and so is an outage that lasts. */
  async #recoverFrom(error: unknown): Promise<void> {
    if (!isOutage(error) || !this.#isProven) throw error;
    if (this.#outageDeadline === null) note('The daemon does not answer. Trying again.');
    this.#outageDeadline ??= awakeDeadline(OUTAGE_PATIENCE_MS);
    if (this.#outageDeadline.aborted) throw error;
    await sleep(RETRY_MS);
    // A daemon of this command's own is still there: it is its database that is away.
    if (this.#connection.isOwn) return;
    const canTakeOver = !needsModel(this.#need) || whyCannotRun(this.#config, this.#wanted) === null;
    const next = await (canTakeOver ? connect(this.#config, this.#need) : findDaemon(this.#config));
    this.#connection = next ?? this.#connection;
  }

  close(): Promise<void> {
    return this.#connection.close();
  }
}

/** For a command that reads or changes records, and is then done. */
export async function withDaemon<T>(work: (daemon: DaemonClient) => Promise<T>): Promise<T> {
  const daemon = await DaemonClient.open(readConfig(process.env), 'records');
  return work(daemon).finally(() => daemon.close());
}

export const callDaemon = <Op extends Operation>(operation: Op, request: Request<Op>): Promise<ResponseOf<Op>> =>
  withDaemon((daemon) => daemon.call(operation, request));
