import {
  type messages,
  PGlite,
  parse,
  protocol,
  type QueryOptions,
  type Results,
  type Transaction,
} from '@electric-sql/pglite';
import { LRUCache } from 'lru-cache';
import { isWorthPreparing } from './prepared.ts';

const { serialize } = protocol;
const EXECUTE = serialize.execute();

/** A prepared statement holds some tens of kilobytes. Past this many, the one unused for longest is closed. */
const MOST_STATEMENTS = 500;

interface Statement {
  name: string;
  /** What Postgres said of its parameters and columns. */
  description: messages.BackendMessage[];
  parameterTypes: number[];
}

/**
 * PGlite parses, describes and plans every query anew, in six calls into WebAssembly. This one prepares each
 * statement once, and from then on runs it in a single call.
 */
export class PreparingPglite extends PGlite {
  readonly #statements = new LRUCache<string, Statement>({
    max: MOST_STATEMENTS,
    dispose: ({ name }) => this.#evicted.push(name),
  });
  readonly #evicted: string[] = [];
  #lastNumber = 0;

  override async query<T>(text: string, params: unknown[] = [], options?: QueryOptions): Promise<Results<T>> {
    if (!this.ready || !isWorthPreparing(text, params)) return super.query(text, params, options);
    return this._runExclusiveTransaction(() => this.#run<T>(text, params, options));
  }

  override transaction<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    return super.transaction((tx) => {
      const unprepared = tx.query;
      tx.query = (text, params = [], options) =>
        tx.closed || !isWorthPreparing(text, params)
          ? unprepared(text, params, options)
          : this.#run(text, params, options);
      return work(tx);
    });
  }

  #run<T>(text: string, params: unknown[], options?: QueryOptions): Promise<Results<T>> {
    return this._runExclusiveQuery(async () => {
      const statement = this.#statements.get(text) ?? (await this.#prepare(text));
      const values = params.map((param, index) => {
        if (param === null || param === undefined) return null;
        return (this.serializers[statement.parameterTypes[index] ?? 0] ?? String)(param);
      });
      const answer = await this.#send(serialize.bind({ statement: statement.name, values }), EXECUTE);
      return parse.parseResults([...statement.description, ...answer], this.parsers, options)[0] as Results<T>;
    });
  }

  async #prepare(text: string): Promise<Statement> {
    const name = `muster_${++this.#lastNumber}`;
    const description = await this.#send(serialize.parse({ name, text }), serialize.describe({ type: 'S', name }));
    const statement = { name, description, parameterTypes: parse.parseDescribeStatementResults(description) };
    this.#statements.set(text, statement);
    for (const name of this.#evicted.splice(0)) await this.#send(serialize.close({ type: 'S', name }));
    return statement;
  }

  /** Postgres writes straight to the data directory, so PGlite has nothing to copy there afterwards. */
  #send(...requests: Uint8Array[]): Promise<messages.BackendMessage[]> {
    return this.execProtocolStream(Buffer.concat([...requests, serialize.sync()]), { syncToFs: false });
  }
}
