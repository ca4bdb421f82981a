import { mkdtemp, rm } from 'node:fs/promises';

/** Lends `use` a new folder whose path begins with `prefix`, and deletes it afterwards. */
export async function withScratchFolder<T>(prefix: string, use: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(prefix);
  return use(folder).finally(() => rm(folder, { recursive: true, force: true }));
}
