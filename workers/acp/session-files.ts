// The files under its home folder in which an agent keeps its conversation. They are saved in the database, beside its
// checkpoint, so that it can resume in any worktree. They are never part of a commit.

import { hash } from 'node:crypto';
import { type Dirent, lstatSync, readdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import picomatch from 'picomatch';
import { systemCode } from '../../schema/basics/errors.ts';
import type { SessionPiece } from '../../schema/tables/index.ts';
import type { SessionFileChanges } from '../../store/acp/session-files.ts';
import { withFileBeneath } from '../../workspace/paths/beneath.ts';
import { SHORTEST_MASKED } from '../../workspace/process/output.ts';

export const SESSION_LIMITS = { bytes: 64 * 2 ** 20, entries: 5_000 };
const PIECE_BYTES = 64 * 1_024;

/** Left out whatever the globs say. */
const LOGIN =
  /^(\.netrc|\.npmrc|\.env|\.ssh|.*\.(key|pem))$|(^|[._-])(o?auth|cred(ential)?s?|tokens?|accounts?|secrets?)([._-]|$)/i;
/** Not searched when no globs say where to look. */
const CACHE =
  /^(\.?caches?|\.(npm|pnpm-store|yarn|bun|cargo|rustup|m2|gradle|nuget|gem)|pnpm|uv|go|node_modules|logs?)$/i;

export class TooMuchToSave extends Error {}

interface Options {
  home: string;
  /** Without them, it is whatever is written under `home` from now on. */
  globs: string[] | undefined;
  /** They are blanked out in what is saved, since an agent may have printed one. */
  keys: string[];
}

interface Saved {
  /** Its size and time of change, which spare reading a file that has stayed the same. */
  stamp: string;
  hashes: string[];
}

export class SessionFiles {
  readonly #options: Options;
  readonly #saved = new Map<string, Saved>();
  /** The stamps of the files that were there before the agent started. */
  readonly #others = new Map<string, string>();

  private constructor(options: Options) {
    this.#options = options;
  }

  /** Lays out what was saved. */
  static async restore(options: Options, pieces: SessionPiece[]): Promise<SessionFiles> {
    const files = new SessionFiles(options);
    const { home } = options;
    for (const { path, stamp } of files.#list()) {
      // What an earlier process left here may be newer or older than what was saved.
      if (options.globs) await rm(join(home, path));
      else files.#others.set(path, stamp);
    }
    for (const { path, position, base64 } of pieces) {
      const bytes = Buffer.from(base64, 'base64');
      const opening = { to: position === 0 ? 'replace' : 'append', mode: 0o600 } as const;
      await withFileBeneath(home, join(home, path), opening, (file) => file.writeFile(bytes));
      const hashes = files.#saved.get(path)?.hashes ?? [];
      files.#saved.set(path, { stamp: '', hashes: [...hashes, hash('sha1', bytes)] });
      files.#others.delete(path);
    }
    return files;
  }

  /** What has changed since the last call, which the caller must commit. After `TooMuchToSave`, it must drop them all. */
  async takeChanges(): Promise<SessionFileChanges> {
    const files = this.#list().filter(({ path, stamp }) => this.#others.get(path) !== stamp);
    if (files.reduce((sum, { size }) => sum + size, 0) > SESSION_LIMITS.bytes) {
      this.#saved.clear();
      throw new TooMuchToSave();
    }
    const changes: SessionFileChanges = { written: [], shortened: [] };
    const gone = new Set(this.#saved.keys());
    for (const { path, stamp, size } of files) {
      const before = this.#saved.get(path);
      gone.delete(path);
      const content = before?.stamp === stamp ? null : await this.#read(path, size);
      if (!content) continue;
      const hashes: string[] = [];
      for (let position = 0; position === 0 || position * PIECE_BYTES < content.length; position++) {
        const piece = content.subarray(position * PIECE_BYTES, (position + 1) * PIECE_BYTES);
        hashes.push(hash('sha1', piece));
        if (hashes[position] !== before?.hashes[position])
          changes.written.push({ path, position, base64: piece.toString('base64') });
      }
      if (before && before.hashes.length > hashes.length) changes.shortened.push({ path, length: hashes.length });
      this.#saved.set(path, { stamp, hashes });
    }
    for (const path of gone) {
      this.#saved.delete(path);
      changes.shortened.push({ path, length: 0 });
    }
    return changes;
  }

  #list(): { path: string; stamp: string; size: number }[] {
    const { home, globs } = this.#options;
    const isWanted = globs ? picomatch(globs, { dot: true }) : () => true;
    const bases = globs?.map((glob) => picomatch.scan(glob).base);
    const leadsToOne = (folder: string, name: string): boolean =>
      bases?.some((base) => !base || `${base}/`.startsWith(`${folder}/`) || folder.startsWith(`${base}/`)) ??
      !CACHE.test(name);
    const [folders, files] = [[''], [] as string[]];
    for (const folder of folders) {
      for (const entry of entriesOf(join(home, folder))) {
        const path = join(folder, entry.name);
        if (entry.isFile() && isWanted(path) && !LOGIN.test(entry.name)) files.push(path);
        if (entry.isDirectory() && leadsToOne(path, entry.name) && entry.name !== '.ssh') folders.push(path);
      }
      if (folders.length + files.length > SESSION_LIMITS.entries) break;
    }
    return files.flatMap((path) => {
      const stats = lstatSync(join(home, path), { throwIfNoEntry: false });
      return stats ? [{ path, size: stats.size, stamp: `${stats.size} ${stats.mtimeMs}` }] : [];
    });
  }

  /** Null if the agent has removed it, or put something else in its place, since it was listed. */
  async #read(path: string, size: number): Promise<Buffer | null> {
    const { home, keys } = this.#options;
    const content = await withFileBeneath(home, join(home, path), { to: 'read' }, async (file) => {
      const { buffer, bytesRead } = await file.read(Buffer.alloc(size), 0, size, 0);
      return buffer.subarray(0, bytesRead);
    }).catch(ignoreIfChanged);
    for (const key of keys) if (content && key.length >= SHORTEST_MASKED) blankOut(content, key);
    return content;
  }
}

/** All of the saved files, one after another. */
export const textOfPieces = (pieces: SessionPiece[]): string =>
  Buffer.concat(pieces.map(({ base64 }) => Buffer.from(base64, 'base64'))).toString();

/** It keeps the length, on which a binary format depends. */
function blankOut(content: Buffer, key: string): void {
  for (let at = content.indexOf(key); at !== -1; at = content.indexOf(key, at + 1))
    content.fill('*', at, at + Buffer.byteLength(key));
}

function ignoreIfChanged(error: unknown): null {
  if (['ENOENT', 'ENOTDIR', 'ELOOP', 'EISDIR', 'EACCES'].includes(systemCode(error) ?? '')) return null;
  throw error;
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    return ignoreIfChanged(error) ?? [];
  }
}
