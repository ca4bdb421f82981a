/** Text that both Postgres and the model's API accept: no NUL and no half of a surrogate pair. */
export function cleanText(text: string): string {
  return text.toWellFormed().replaceAll('\0', '\uFFFD');
}

/** Drops a terminal's escape sequences, the marks that reorder text, and every control character but tab and newline. */
export function withoutControls(text: string): string {
  return (
    text
      // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is looked for
      .replace(/\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))/g, '')
      .replace(/\r\n?|[\u2028\u2029]/g, '\n')
      .replace(/[^\P{Cc}\n\t]|[\u202A-\u202E\u2066-\u2069]/gu, '')
      .toWellFormed()
  );
}

/** The first `length` UTF-16 units, or one fewer where the cut would split a character. */
export function headOf(text: string, length: number): string {
  return text.slice(0, length).replace(/[\uD800-\uDBFF]$/, '');
}

export function tailOf(text: string, length: number): string {
  return text.slice(Math.max(0, text.length - length)).replace(/^[\uDC00-\uDFFF]/, '');
}

export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${headOf(text, length - 1)}…`;
}

export function firstLine(text: string, length: number): string {
  return clip(text.trimStart().split(/\r?\n/, 1)[0] ?? '', length);
}

/** The first line of an answer that is no Markdown heading, since "Summary" alone says nothing. */
export function openingOf(text: string, length: number): string {
  return firstLine(text.replace(/^(?:\s*#{1,6} .*\n)+/, ''), length) || firstLine(text, length);
}

/** "a, b, c and 7 more" */
export function listSome(items: readonly string[], most = 20): string {
  const shown = items.slice(0, most).join(', ');
  return items.length > most ? `${shown} and ${items.length - most} more` : shown;
}

/** Enough backticks to enclose `text` in Markdown. */
export function fenceFor(text: string, least = 3): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}

/** A file is UTF-8 unless it begins with a UTF-16 byte-order mark, as Windows PowerShell saves it. */
export function encodingOf([first, second]: Uint8Array): 'utf-8' | 'utf-16le' | 'utf-16be' {
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  return first === 0xfe && second === 0xff ? 'utf-16be' : 'utf-8';
}

/** A copy of a JSON value with `change` applied to every string in it, keys included. */
export function mapStrings<T>(value: T, change: (text: string) => string): T {
  if (typeof value === 'string') return change(value) as T;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change)) as T;
  if (value === null || typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), mapStrings(item, change)])) as T;
}

/** Drops the user and password from any http(s) URL in `text`. */
export function withoutCredentials(text: string): string {
  return text.replace(/(https?:\/\/)[^\s/]+@/gi, '$1');
}

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** The same text for equal JSON values, in whatever order their fields are. */
export const canonicalJson = (value: unknown): string => JSON.stringify(value, withSortedKeys);

function withSortedKeys(_key: string, value: unknown): unknown {
  if (value === null || typeof value !== 'object' || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
