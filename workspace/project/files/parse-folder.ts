import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { FileWarning } from '../../../schema/project/agent-file.ts';
import { Unreadable } from '../../git/committed-text.ts';
import type { Warn } from '../warnings.ts';
import { warnInto } from '../warnings.ts';
import type { Folder } from './folder.ts';

/** Parses a folder's files in the order of their paths. One that is `Unreadable` becomes a warning. */
export async function parseFolder<T>(
  folder: Folder,
  parse: (path: string, bytes: Buffer, warn: Warn) => T,
): Promise<{ parsed: T[]; warnings: FileWarning[] }> {
  const found = await folder.read();
  const [parsed, warnings]: [T[], FileWarning[]] = [[], [...found.warnings]];
  for (const { path, bytes } of found.files.toSorted((one, other) => (one.path < other.path ? -1 : 1))) {
    const warn = warnInto(warnings, path);
    try {
      parsed.push(parse(path, bytes, warn));
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      warn(`Not loaded: ${error.message}.`);
    }
    await yieldToOthers();
  }
  return { parsed, warnings };
}
