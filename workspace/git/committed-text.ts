import { encodingOf } from '../../schema/basics/text.ts';
import type { Git } from './git.ts';

export const MAX_TEXT_BYTES = 1024 * 1024;

export class Unreadable extends Error {}

/** Empty when there is no such file. Git follows links here, but only within the commit. */
export async function readCommittedText(git: Git, commit: string, file: string): Promise<string> {
  const { stdout, truncated } = await git.attempt(['cat-file', '--batch', '--follow-symlinks'], {
    stdin: `${commit}:${file}\n`,
    maxBytes: MAX_TEXT_BYTES,
  });
  if (truncated) throw new Unreadable(`it is over ${MAX_TEXT_BYTES} bytes`);
  const headerEnd = stdout.indexOf('\n');
  const header = stdout.toString('utf8', 0, headerEnd);
  if (/ missing$|^(notdir|dangling) /.test(header)) return '';
  if (!/ blob \d+$/.test(header)) throw new Unreadable('it is not a file of the repository');
  const bytes = stdout.subarray(headerEnd + 1, -1);
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}
