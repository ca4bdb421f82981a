// A partial clone lacks objects of its own history, so git cannot fetch from it. What it lacks is downloaded into a
// scratch folder, which it reads for the length of one fetch. The clone itself is only read.

import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { MusterError } from '../../schema/basics/errors.ts';
import { shellQuote } from '../../schema/basics/shell-quote.ts';
import { type Git, GitError } from '../git/git.ts';
import type { BareRepo } from '../hub/bare-repo.ts';
import { withScratchFolder } from '../paths/scratch-folder.ts';

/** As many as `git backfill` asks for at a time. */
const OBJECTS_PER_REQUEST = 50_000;

/** The remotes from which a clone gets what it lacks. None when it is whole. */
export async function promisorsOf(clone: Git): Promise<string[]> {
  const pattern = '^(remote\\..*\\.promisor|extensions\\.partialclone)$';
  const rows = (await clone.ask(['config', '--local', '--get-regexp', pattern])) ?? '';
  const names = [...rows.matchAll(/^remote\.(.+)\.promisor true$|^extensions\.partialclone (.+)$/gm)];
  return [...new Set(names.map(([, remote, legacy]) => remote ?? legacy ?? ''))];
}

/** Calls `fetch` with an `--upload-pack` under which the clone has the whole history of `tips`. */
export async function withWholeHistory(
  hub: BareRepo,
  clone: Git,
  { promisors, tips, signal }: { promisors: string[]; tips: string[]; signal: AbortSignal },
  fetch: (uploadPack: string) => Promise<void>,
): Promise<void> {
  return withScratchFolder(join(hub.dir, 'partial-'), async (scratch) => {
    await mkdir(join(scratch, 'pack'));
    const own = await clone.run(['rev-parse', '--path-format=absolute', '--git-path', 'objects']);
    const hubObjects = join(hub.dir, 'objects');
    const env = { GIT_OBJECT_DIRECTORY: scratch, GIT_ALTERNATE_OBJECT_DIRECTORIES: pathList(own, hubObjects) };
    const known = await hub.git.lines(['for-each-ref', '--format=^%(objectname)']);
    const stdin = [...tips, ...known];
    const listing = await clone.run(['rev-list', '--objects', '--quiet', '--missing=print', '--stdin'], { env, stdin });
    const missing: string[] = listing.match(/(?<=^\?)\w+/gm) ?? [];
    while (missing.length > 0) await download(clone, promisors, missing.splice(0, OBJECTS_PER_REQUEST), env, signal);
    await fetch(`GIT_ALTERNATE_OBJECT_DIRECTORIES=${shellQuote(pathList(scratch, hubObjects))} git upload-pack`);
  });
}

/** Git takes quoted entries, which a path with a colon needs. */
const pathList = (...paths: string[]): string => paths.map((path) => JSON.stringify(path)).join(':');

/** It runs in the clone, whose own settings may hold the credentials. */
async function download(
  clone: Git,
  [remote = '', ...others]: string[],
  ids: string[],
  env: Record<string, string>,
  signal: AbortSignal,
): Promise<void> {
  const flags = ['--quiet', '--no-tags', '--no-prune', '--no-write-fetch-head', '--no-recurse-submodules'];
  // Told which commits the clone has, the remote would leave out the very objects that are wanted.
  const fetch = ['-c', 'fetch.negotiationAlgorithm=noop', 'fetch', ...flags, '--no-write-commit-graph', '--no-filter'];
  const result = await clone.attempt([...fetch, '--stdin', '--end-of-options', remote], {
    env,
    signal,
    stdin: ids,
  });
  if (result.exitCode === 0) return;
  if (others.length > 0) return download(clone, others, ids, env, signal);
  throw new MusterError(
    'invalid_repo',
    `The repository is a partial clone, and its remote ${remote} did not give the rest of its history. ${new GitError(['fetch'], result).message}`,
  );
}
