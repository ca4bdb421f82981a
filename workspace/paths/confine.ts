import { readlink, realpath } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { ifCode, MusterError, systemCode } from '../../schema/basics/errors.ts';

export interface ConfinedPath {
  /** With every link resolved. */
  absolute: string;
  /** As results name it: relative to the worktree, or absolute for a file outside it. */
  shown: string;
}

/** The system cannot see a loop that passes through a missing folder, such as `a -> missing/../a`. */
const MOST_LINKS = 40;

/** Where a path leads, even when it, or the target of a link on the way, does not exist yet. */
async function follow(path: string, budget = { links: MOST_LINKS }): Promise<string> {
  const real = await realpath(path).catch(ifCode(['ENOENT'], null));
  if (real !== null) return real;
  const inRealFolder = join(await follow(dirname(path), budget), basename(path));
  const target = await readlink(inRealFolder).catch(ifCode(['ENOENT', 'EINVAL'], null));
  if (target === null) return inRealFolder;
  if (--budget.links < 0) throw Object.assign(new Error(`${path} is a loop of links`), { code: 'ELOOP' });
  return follow(resolve(dirname(inRealFolder), target), budget);
}

/** Resolves a model's path, and refuses one that leads out of `root` and `alsoAllowed`, which must be real paths. */
export async function confine(root: string, path: string, alsoAllowed: string[] = []): Promise<ConfinedPath> {
  const outside = (): MusterError =>
    new MusterError('forbidden', `${path} is outside your worktree. Give a path relative to its root.`);
  // It means the home folder. Taken literally it would make a folder named `~`, which is dangerous to remove.
  if (/^~(\/|$)/.test(path)) throw outside();
  const absolute = await follow(resolve(root, path));
  if (isWithin(root, absolute)) return { absolute, shown: relative(root, absolute) || '.' };
  if (alsoAllowed.some((folder) => isWithin(folder, absolute))) return { absolute, shown: absolute };
  throw outside();
}

/** The names that a path has in a worktree: as given, and with links followed. Empty when it leads outside. */
export async function namesOf(root: string, path: string, alsoAllowed: string[] = []): Promise<string[]> {
  const given = relative(root, resolve(root, path)) || '.';
  try {
    return [...new Set([given, (await confine(root, path, alsoAllowed)).shown])];
  } catch (error) {
    if (error instanceof MusterError) return [];
    // No program can open it either, so the name as given is all there is to it.
    if (['ENOTDIR', 'ELOOP', 'EACCES', 'ENAMETOOLONG'].includes(systemCode(error) ?? ''))
      return given.startsWith('..') ? [] : [given];
    throw error;
  }
}

export const isWithin = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
