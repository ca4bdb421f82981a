import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ARCHIVE_VERSION, type ArchiveRecord } from '../../schema/archive.ts';
import { VERSION } from '../../schema/version.ts';
import { type Dump, dumpDatabase } from '../../store/archive/dump.ts';
import { BareRepo } from '../../workspace/hub/bare-repo.ts';
import { describeHub, packEverything } from '../../workspace/hub/hub-transfer.ts';
import { Layout } from '../../workspace/layout.ts';
import type { Config } from '../config/config.ts';
import { writeArchive } from './file.ts';
import { withRecords } from './records.ts';

export interface Contents {
  teams: number;
  hubs: number;
}

export async function exportAll(config: Config, path: string, signal: AbortSignal): Promise<Contents> {
  if (!existsSync(dirname(path))) throw new Error(`There is no directory ${dirname(path)}.`);
  if (!config.cluster && !existsSync(join(config.dataDir, 'db')))
    throw new Error(`There is nothing to export in ${config.dataDir}. Check MUSTER_DATA_DIR.`);
  return withRecords(config, ({ db }) =>
    dumpDatabase(db, async (dump) => {
      const header = {
        format: 'muster-archive',
        version: ARCHIVE_VERSION,
        muster: VERSION,
        migrations: dump.migrationHashes.length,
        migrationHashes: dump.migrationHashes,
        createdAt: new Date().toISOString(),
      } as const;
      await writeArchive(path, header, recordsOf(dump, new Layout(config.dataDir)), signal);
      return { teams: dump.teams, hubs: dump.hubs.length };
    }),
  );
}

/** A commit is in its hub before a row names it, so hubs that are read after the snapshot have all that it needs. */
async function* recordsOf(dump: Dump, layout: Layout): AsyncGenerator<ArchiveRecord> {
  yield* dump.rows;
  for (const key of dump.hubs) {
    const hub = new BareRepo(layout.hub(key));
    if (!existsSync(hub.dir))
      throw new Error(`There is no hub at ${hub.dir}. Export where MUSTER_DATA_DIR is the server's data directory.`);
    yield await describeHub(hub, key);
    for await (const piece of packEverything(hub)) yield { type: 'pack', base64: piece.toString('base64') };
    for (const oid of await hub.lfs.list())
      for await (const piece of hub.lfs.read(oid)) yield { type: 'lfs', oid, base64: piece.toString('base64') };
  }
}
