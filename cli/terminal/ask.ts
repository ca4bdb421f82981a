import { createInterface } from 'node:readline';
import { styled, writeError } from './output.ts';

export const canAsk = (): boolean => process.stdin.isTTY && process.stderr.isTTY;

/** Asks at the terminal. Only a yes is one: the end of input is a no, and so is `signal` aborting. */
export async function askYesOrNo(question: string, signal?: AbortSignal): Promise<boolean> {
  if (signal?.aborted) return false;
  // The terminal stays in its usual mode, so Ctrl-C is still a signal.
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  const prompt = (): void => writeError(`${styled('bold', question)} [y/N] `);
  try {
    prompt();
    for await (const line of lines) {
      if (/^(y|yes|n|no|)$/i.test(line.trim())) return /y/i.test(line);
      prompt();
    }
    writeError('\n');
    return false;
  } finally {
    lines.close();
  }
}
