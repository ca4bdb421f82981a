import { lstatSync } from 'node:fs';
import { systemCode } from '../../schema/basics/errors.ts';

export const MISSING = 'missing';

/** Changes with the file, unless that happens within one tick of its clock. */
export function signatureAt(path: string): string {
  try {
    const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
    return stats ? `${stats.ino} ${stats.size} ${stats.mode} ${stats.ctimeNs}` : MISSING;
  } catch (error) {
    const code = systemCode(error);
    if (code === undefined) throw error;
    return code;
  }
}
