import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { FileWarning } from '../../schema/project/agent-file.ts';
import { type MarkdownFile, splitOptionalFrontMatter, Unreadable } from './front-matter.ts';
import type { MarkdownFolder } from './markdown-folder.ts';

export type Warn = (...messages: string[]) => void;

/** Parses a folder's files in the order of their paths. One that is `Unreadable` becomes a warning. */
export async function parseFolder<T>(
  folder: MarkdownFolder,
  parse: (path: string, file: MarkdownFile, warn: Warn) => T,
): Promise<{ parsed: T[]; warnings: FileWarning[] }> {
  const found = await folder.read();
  const [parsed, warnings]: [T[], FileWarning[]] = [[], [...found.warnings]];
  for (const { path, bytes } of found.files.toSorted((one, other) => (one.path < other.path ? -1 : 1))) {
    const warn: Warn = (...messages) => warnings.push(...messages.map((message) => ({ file: path, message })));
    try {
      parsed.push(parse(path, splitOptionalFrontMatter(bytes), warn));
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      warn(`Not loaded: ${error.message}.`);
    }
    await yieldToOthers();
  }
  return { parsed, warnings };
}
