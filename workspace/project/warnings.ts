import { describeInputError } from '../../schema/basics/errors.ts';
import type { FileWarning } from '../../schema/project/agent-file.ts';

/** Says what is wrong in the file that is being read, which is used all the same. */
export type Warn = (...messages: string[]) => void;

export function warnInto(warnings: FileWarning[], file: string): Warn {
  return (...messages) => warnings.push(...messages.map((message) => ({ file, message })));
}

/** What `read` gives. If it throws, nothing, and a warning that begins with `problem`. */
export function readOrWarn<T>(warn: Warn, problem: string, read: () => T[]): T[] {
  try {
    return read();
  } catch (error) {
    warn(`${problem}: ${describeInputError(error)}`);
    return [];
  }
}
