// What each release left in `recorded/VERSION`, by `npm run record-release`. Nothing there is ever edited.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { DirectoryLocked, lockDirectory } from '../../store/connect/directory-lock.ts';

export const RECORDED = join(import.meta.dirname, 'recorded');
export const releases = () => readdirSync(RECORDED);
export const readRecorded = (release, name) => JSON.parse(readFileSync(join(RECORDED, release, name), 'utf8'));

/** Stored data names its repository and its worktrees by path, so it is opened in the very place where it was made. */
export const HOME = '/tmp/muster-release/installation';

/** Waits for its turn at `HOME`, which is then empty, and returns the function that clears it and gives it up. */
export async function takeHome() {
  const clear = () => rmSync(HOME, { recursive: true, force: true, maxRetries: 10 });
  mkdirSync(join(HOME, '..'), { recursive: true });
  for (; ; await sleep(100)) {
    try {
      const unlock = lockDirectory(join(HOME, '..'));
      clear();
      mkdirSync(HOME);
      return () => {
        clear();
        unlock();
      };
    } catch (error) {
      if (!(error instanceof DirectoryLocked)) throw error;
    }
  }
}

/** `forbidden` are texts that must not be in it, such as paths of the machine that records. */
export function pack(release, name, dir, entries, forbidden) {
  const flags = ['--owner=0', '--group=0', '--numeric-owner', '--exclude=*.sample'];
  const tar = execFileSync('tar', ['-cf', '-', ...flags, ...entries], { cwd: dir, maxBuffer: 2 ** 28 });
  const leak = forbidden.find((text) => tar.includes(text));
  if (leak) throw new Error(`The recording ${name} names ${leak}.`);
  const params = { [constants.BROTLI_PARAM_QUALITY]: 10, [constants.BROTLI_PARAM_LGWIN]: 24 };
  writeFileSync(join(RECORDED, release, `${name}.tar.br`), brotliCompressSync(tar, { params }));
}

export function unpack(release, name, dir) {
  const input = brotliDecompressSync(readFileSync(join(RECORDED, release, `${name}.tar.br`)));
  execFileSync('tar', ['-xf', '-', '--no-same-owner'], { cwd: dir, input });
}
