import { relative, resolve } from 'node:path';
import { MusterError, systemCode } from '../../schema/basics/errors.ts';
import { confine } from './confine.ts';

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
