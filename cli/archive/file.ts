import { randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { ARCHIVE_VERSION, ArchiveHeader, ArchiveRecord } from '../../schema/archive.ts';
import { describeError, systemCode } from '../../schema/basics/errors.ts';
import { assertKnown } from '../../store/connect/ledger.ts';
import { MIGRATIONS } from '../../store/connect/migration-files.ts';

const NEWLINE = 0x0a;
/** Just under the longest string that Node can hold. */
const LONGEST_LINE = 500 * 1024 * 1024;
const Envelope = ArchiveHeader.pick({ format: true, version: true }).loose();

/** The file gets its name only once it is whole and on disk. Only its owner may read it, since it holds secrets. */
export async function writeArchive(
  path: string,
  header: ArchiveHeader,
  records: AsyncIterable<ArchiveRecord>,
  signal: AbortSignal,
): Promise<void> {
  async function* lines(): AsyncGenerator<string> {
    yield `${JSON.stringify(header)}\n`;
    for await (const record of records) yield `${JSON.stringify(record)}\n`;
    yield `${JSON.stringify({ type: 'end' } satisfies ArchiveRecord)}\n`;
  }
  const draft = `${path}.${randomUUID().slice(0, 8)}.partial`;
  try {
    const file = createWriteStream(draft, { flags: 'wx', mode: 0o600, flush: true });
    await pipeline(lines, createGzip({ level: 3 }), file, { signal });
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

export interface Archive {
  header: ArchiveHeader;
  /** Throws, at the latest after the last record, unless the file is whole. */
  records: AsyncIterable<ArchiveRecord>;
}

export async function readArchive(path: string): Promise<Archive> {
  const lines = splitLines(unzip(path));
  const { version, ...rest } = await lines
    .next()
    .then(({ value }) => Envelope.parse(JSON.parse(value)))
    .catch((error: unknown) => {
      const isUnreadable = systemCode(error)?.startsWith('E');
      throw new Error(
        isUnreadable
          ? `Could not read ${path}: ${describeError(error)}`
          : `${path} is not a Muster archive, or is damaged.`,
      );
    });
  if (version > ARCHIVE_VERSION || Number(rest.migrations) > MIGRATIONS.length)
    throw new Error(`${path} was written by a newer Muster. Upgrade Muster to import it.`);
  const { data: header } = ArchiveHeader.safeParse({ version, ...rest });
  if (!header) throw damaged(path, 'its header is incomplete');
  assertKnown(
    path,
    Array.from({ length: header.migrations }, (_, number) => header.migrationHashes?.[number] ?? null),
  );
  return { header, records: parseRecords(path, lines) };
}

export const damaged = (path: string, cause: string): Error =>
  new Error(`${path} is damaged, and nothing was imported: ${cause}`);

async function* parseRecords(path: string, lines: AsyncIterable<string>): AsyncGenerator<ArchiveRecord> {
  let hasEnded = false;
  try {
    for await (const line of lines) {
      const { data: record } = ArchiveRecord.safeParse(JSON.parse(line));
      if (!record || hasEnded) throw new Error('it holds a record that does not belong there');
      hasEnded = record.type === 'end';
      yield record;
    }
  } catch (error) {
    // The parser's own message would quote the archive.
    throw damaged(path, error instanceof SyntaxError ? 'a line is not JSON' : describeError(error));
  }
  if (!hasEnded) throw damaged(path, 'it ends too early');
}

function unzip(path: string): AsyncIterable<Buffer> {
  const gunzip = createGunzip();
  return createReadStream(path)
    .on('error', (error) => gunzip.destroy(error))
    .pipe(gunzip);
}

/** `readline` also breaks at U+2028, which JSON leaves unescaped. */
async function* splitLines(input: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let [pieces, bytes] = [[] as Buffer[], 0];
  for await (let chunk of input) {
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE)) {
      yield Buffer.concat([...pieces, chunk.subarray(0, end)]).toString();
      [pieces, bytes, chunk] = [[], 0, chunk.subarray(end + 1)];
    }
    pieces.push(chunk);
    bytes += chunk.length;
    if (bytes > LONGEST_LINE) throw new Error('a line is too long');
  }
}
