// The statements that end a transaction. Drizzle's builder takes longer to write one than Postgres takes to run it,
// and cannot join several into one, so these are written here, from the same tables. Every value is a parameter.
import { getTableColumns, type InferInsertModel } from 'drizzle-orm';
import { toSnakeCase } from 'drizzle-orm/casing';
import { getTableConfig, type PgTable, type PreparedQueryConfig } from 'drizzle-orm/pg-core';
import { type AgentRow, agents, type TeamRow, teams } from '../../schema/tables/index.ts';
import type { Database } from '../store.ts';

type Values = Record<string, unknown>;

export interface Changes {
  team: Pick<TeamRow, 'id' | 'version'>;
  toTeam: Partial<TeamRow>;
  toAgents: ReadonlyMap<number, Partial<AgentRow>>;
  /** Each row names every column of its table that the first does. */
  newRows: ReadonlyMap<PgTable, InferInsertModel<PgTable>[]>;
}

/**
 * Writes them all in one statement, if the team is still at that version, and returns the database's time.
 * Otherwise it writes nothing, and returns null.
 */
export async function writeChanges(db: Database, { team, toTeam, toAgents, newRows }: Changes): Promise<Date | null> {
  const statement = new Statement();
  const atVersion = statement.equations(teams, { id: team.id, version: team.version }).join(' and ');
  // The others read from the first, so the team's row is locked before any of theirs.
  const parts = [
    Object.keys(toTeam).length > 0
      ? `${statement.update(teams, toTeam)} where ${atVersion} returning 1`
      : `select from ${shapeOf(teams).name} where ${atVersion}`,
    ...[...toAgents].map(([id, changes]) => `${updateAgent(statement, id, changes)} and exists (select from part0)`),
    ...[...newRows].map(([table, rows]) => `${statement.insert(table, rows)} where exists (select from part0)`),
  ];
  const text = `with ${parts.map((part, place) => `part${place} as (${part})`).join(', ')}
    select extract(epoch from clock_timestamp())::float8 * 1000 from part0`;
  const [[ms] = []] = await statement.run(db, text);
  return ms === undefined ? null : new Date(Number(ms));
}

export async function writeAgent(db: Database, id: number, changes: Partial<AgentRow>): Promise<void> {
  const statement = new Statement();
  await statement.run(db, updateAgent(statement, id, changes));
}

const updateAgent = (statement: Statement, id: number, changes: Partial<AgentRow>): string =>
  `${statement.update(agents, changes)} where ${statement.equations(agents, { id })}`;

class Statement {
  readonly #params: unknown[] = [];

  equations(table: PgTable, values: Values): string[] {
    return Object.entries(values)
      .filter(([, value]) => value !== undefined)
      .map(([key, value]) => `${columnOf(table, key).name} = ${this.#parameter(table, key, value)}`);
  }

  update(table: PgTable, changes: Values): string {
    return `update ${shapeOf(table).name} set ${this.equations(table, changes).join(', ')}`;
  }

  insert(table: PgTable, rows: Values[]): string {
    const keys = Object.keys(rows[0] ?? {});
    const tuples = rows.map((row) => `(${keys.map((key) => this.#parameter(table, key, row[key])).join(', ')})`);
    const columns = keys.map((key) => columnOf(table, key).name).join(', ');
    return `insert into ${shapeOf(table).name} (${columns}) select * from (values ${tuples.join(', ')}) as fresh`;
  }

  #parameter(table: PgTable, key: string, value: unknown): string {
    const { type, encode } = columnOf(table, key);
    return `$${this.#params.push(value === null || value === undefined ? null : encode(value))}::${type}`;
  }

  run(db: Database, sql: string): Promise<unknown[][]> {
    type Prepared = PreparedQueryConfig & { execute: unknown[][] };
    const query = { sql, params: this.#params };
    return db._.session.prepareQuery<Prepared>(query, undefined, undefined, true, (rows) => rows).execute();
  }
}

interface Column {
  name: string;
  type: string;
  encode(value: unknown): unknown;
}

interface Shape {
  name: string;
  columns: Map<string, Column>;
}

const shapes = new Map<PgTable, Shape>();

function shapeOf(table: PgTable): Shape {
  const known = shapes.get(table);
  if (known) return known;
  const { schema, name } = getTableConfig(table);
  const columns = Object.entries(getTableColumns(table)).map(([key, column]): [string, Column] => [
    key,
    { name: `"${toSnakeCase(key)}"`, type: column.getSQLType(), encode: (value) => column.mapToDriverValue(value) },
  ]);
  const shape = { name: `"${schema}"."${name}"`, columns: new Map(columns) };
  shapes.set(table, shape);
  return shape;
}

function columnOf(table: PgTable, key: string): Column {
  const { name, columns } = shapeOf(table);
  const column = columns.get(key);
  if (!column) throw new Error(`${name} has no column ${key}`);
  return column;
}
