import { stripVTControlCharacters, styleText } from 'node:util';

/** Text from models and repositories must not drive the terminal. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, '');
}

/** For standard error, where progress goes. */
export function styled(style: 'dim' | 'bold' | 'red' | 'green' | 'yellow' | 'cyan', text: string): string {
  return process.stderr.isTTY && !process.env.NO_COLOR ? styleText(style, text, { validateStream: false }) : text;
}

export function note(text: string): void {
  process.stderr.write(`${text}\n`);
}
