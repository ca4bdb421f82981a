import { stripVTControlCharacters, styleText } from 'node:util';

/** Text from models and repositories must not drive the terminal. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, '');
}

/** For one cell of a row, which must neither break the row nor reverse the direction of the rest. */
export function oneLine(text: string): string {
  return printable(text)
    .replace(/\p{Bidi_Control}/gu, '')
    .replace(/\s+/g, ' ')
    .trim();
}

/** For text that a person must be able to judge: what a terminal would hide or obey is spelled out. */
export function visible(text: string): string {
  return text.replace(/[^\P{C}\n\t]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
}

export type Style = 'dim' | 'bold' | 'red' | 'green' | 'yellow' | 'cyan';
export type Paint = (style: Style | null, text: string) => string;

export const isTerminal = (stream: NodeJS.WriteStream): boolean => stream.isTTY && process.env.TERM !== 'dumb';

export function painterFor(stream: NodeJS.WriteStream): Paint {
  const hasColour = isTerminal(stream) && !process.env.NO_COLOR;
  return (style, text) => (hasColour && style && text ? styleText(style, text, { validateStream: false }) : text);
}

/** For standard error, where progress goes. */
export const styled = painterFor(process.stderr);

/** Something that stays at the foot of the terminal, and has to make way for other output. */
export interface FixedFooter {
  writeAbove(text: string): void;
}

let footer: FixedFooter | null = null;

export function setFooter(next: FixedFooter | null): void {
  footer = next;
}

export function writeError(text: string): void {
  if (footer) footer.writeAbove(text);
  else process.stderr.write(text);
}

export function note(text: string): void {
  writeError(`${text}\n`);
}

export const warn = (text: string): void => note(styled('yellow', text));

/** The option of a command that can print JSON. */
export type Json = { json?: boolean };

export function printResult(asJson: boolean | undefined, value: unknown, text: string): void {
  if (asJson) printJson(value);
  else console.log(text);
}

/** `none` is said in place of an empty list. */
export function printList<T>(
  asJson: boolean | undefined,
  items: T[],
  describe: (item: T) => string,
  none: string,
): void {
  if (asJson) printJson(items);
  else if (items.length === 0) note(none);
  else for (const item of items) console.log(describe(item));
}

export function printRemoved(asJson: boolean | undefined, kind: string, id: string): void {
  if (asJson) printJson({ id, deleted: true });
  else note(`${kind} ${id} is deleted.`);
}

/** An item of a list: one line, and under it those of `details` that there are. */
export function entry(heading: string, details: (string | false | null)[]): string {
  return [oneLine(heading), ...details.flatMap((line) => (line ? `  ${oneLine(line)}` : []))].join('\n');
}

/** JSON escapes only the first 32 control characters, and a terminal obeys the others too. */
export function printJson(value: unknown, indent: 0 | 2 = 2): void {
  const escaped = (char: string): string => `\\u00${char.charCodeAt(0).toString(16)}`;
  console.log(JSON.stringify(value, null, indent).replace(/[\x7f-\x9f]/g, escaped));
}
