import { closeSync, openSync, writeSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { headOf, tailOf } from '../schema/text.ts';

export const OUTPUT_LIMITS = { chars: 30_000, lines: 2_000, savedBytes: 64 * 1024 * 1024 } as const;

const HEAD = { chars: OUTPUT_LIMITS.chars / 3, lines: OUTPUT_LIMITS.lines / 4 };
const TAIL = { chars: OUTPUT_LIMITS.chars - HEAD.chars, lines: OUTPUT_LIMITS.lines - HEAD.lines };

/** Collects a command's output in bounded memory: both ends are kept, and all of it goes to a file once it is long. */
export class OutputCapture {
  readonly #spillPath: string | null;
  #head = '';
  #tail = '';
  #chars = 0;
  #lines = 0;
  #overflowed = false;
  #spill: number | null = null;
  #spilledBytes = 0;

  constructor(spillPath: string | null) {
    this.#spillPath = spillPath;
  }

  add(text: string): void {
    this.#chars += text.length;
    for (let at = text.indexOf('\n'); at !== -1; at = text.indexOf('\n', at + 1)) this.#lines += 1;
    if (this.#overflowed) {
      this.#save(text);
      this.#tail = tailOf(this.#tail + text, TAIL.chars);
      return;
    }
    this.#head += text;
    if (this.#chars <= OUTPUT_LIMITS.chars && this.#lines <= OUTPUT_LIMITS.lines) return;
    this.#overflowed = true;
    if (this.#spillPath) this.#spill = openSync(this.#spillPath, 'wx');
    this.#save(this.#head);
    this.#tail = tailOf(this.#head, TAIL.chars);
    this.#head = headOf(this.#head, HEAD.chars);
  }

  #save(text: string): void {
    if (this.#spill !== null && this.#spilledBytes < OUTPUT_LIMITS.savedBytes)
      this.#spilledBytes += writeSync(this.#spill, text);
  }

  close(): void {
    if (this.#spill !== null) closeSync(this.#spill);
    this.#spill = null;
  }

  /** The output so far, as plain text within the limits. */
  text(): string {
    if (!this.#overflowed) return plain(this.#head).trimEnd();
    const head = this.#head.split('\n').slice(0, HEAD.lines).join('\n');
    const tail = this.#tail.split('\n').slice(-TAIL.lines).join('\n');
    const saved = this.#spilledBytes < OUTPUT_LIMITS.savedBytes ? 'The whole output is' : 'Its first 64 MB are';
    const where = this.#spillPath ? ` ${saved} in ${this.#spillPath}` : '';
    return `${plain(head)}\n[${this.#chars - head.length - tail.length} characters left out.${where}]\n${plain(tail).trimEnd()}`;
  }
}

function plain(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\r\n?/g, '\n')
    .replace(/[^\P{Cc}\n\t]/gu, '');
}

/** Shorter values, such as "1" or "test", are no secrets, and masking them would garble every file. */
export const SHORTEST_MASKED = 6;

export function maskSecrets(text: string, env: Record<string, string>): string {
  const secrets = Object.entries(env)
    .flatMap(([name, value]) => value.split(/\r?\n/).map((line) => ({ name, line })))
    .filter(({ line }) => line.length >= SHORTEST_MASKED)
    .sort((a, b) => b.line.length - a.line.length);
  return secrets.reduce((masked, { name, line }) => masked.replaceAll(line, () => `[masked $${name}]`), text);
}
