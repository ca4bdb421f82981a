import { hash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';

export interface Migration {
  name: string;
  hash: string;
  statements: string[];
}

interface Column {
  name: string;
  type: string;
  notNull: boolean;
}

/** What drizzle-kit records of the tables beside each migration. */
interface Snapshot {
  tables: Record<
    string,
    { name: string; columns: Record<string, Column>; foreignKeys: Record<string, { tableTo: string }> }
  >;
}

const FOLDER = new URL('../../schema/migrations/', import.meta.url);

/** Line ends are the checkout's choice, and must change neither a hash nor a statement. */
const read = (path: string): string => readFileSync(new URL(path, FOLDER), 'utf8').replaceAll('\r\n', '\n');

/** Read once: a package that is upgraded in place changes the files, but not the code that is running. */
export const MIGRATIONS: readonly Migration[] = readMigrations();

function readMigrations(): Migration[] {
  const journal: { entries: { tag: string }[] } = JSON.parse(read('meta/_journal.json'));
  return journal.entries.map(({ tag }) => {
    const text = read(`${tag}.sql`);
    return { name: tag, hash: hash('sha256', text), statements: text.split('--> statement-breakpoint') };
  });
}

export interface TableShape {
  name: string;
  /** The type of each, as Postgres would declare it. */
  columns: Map<string, string>;
}

/** The tables as they are after `count` migrations, each after those that it refers to. */
export function tablesAfter(count: number): TableShape[] {
  const snapshots = readdirSync(new URL('meta', FOLDER)).filter((name) => Number.parseInt(name, 10) < count);
  const snapshot: Snapshot = JSON.parse(read(`meta/${snapshots.sort().at(-1)}`));
  const unlisted = new Map(Object.values(snapshot.tables).map((table) => [table.name, table]));
  const shapes: TableShape[] = [];
  const visit = (name: string): void => {
    const table = unlisted.get(name);
    if (!table) return;
    unlisted.delete(name);
    for (const { tableTo } of Object.values(table.foreignKeys)) visit(tableTo);
    shapes.push({
      name,
      columns: new Map(Object.values(table.columns).map((column) => [column.name, typeOf(column)])),
    });
  };
  for (const name of unlisted.keys()) visit(name);
  return shapes;
}

const typeOf = ({ type, notNull }: Column): string => `${type.replace(' (', '(')}${notNull ? ' not null' : ''}`;
