import { DirectoryLocked } from '../../store/connect/directory-lock.ts';
import type { Records } from '../../store/store.ts';
import { assertGitVersion } from '../../workspace/git/git.ts';
import type { Config } from '../config/config.ts';

/** Opens the database itself, as it is and not through a daemon, for as long as `work` takes. */
export async function withRecords<T>(config: Config, work: (records: Records) => Promise<T>): Promise<T> {
  await assertGitVersion();
  const records = await open(config).catch((error: unknown) => {
    if (!(error instanceof DirectoryLocked)) throw error;
    throw new Error(`A Muster daemon holds ${config.dataDir}. Stop it first; its teams go on when it starts again.`);
  });
  try {
    return await work(records);
  } finally {
    await records.close();
  }
}

async function open({ cluster, dataDir }: Config): Promise<Records> {
  if (cluster) return (await import('../../store/connect/cluster.ts')).openClusterRecords(cluster.databaseUrl);
  return (await import('../../store/connect/embedded.ts')).openEmbeddedRecords(dataDir);
}
