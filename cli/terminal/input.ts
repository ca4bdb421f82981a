import { InvalidArgumentError } from 'commander';
import { LIMITS } from '../../schema/basics/limits.ts';
import { UsageError } from '../usage-error.ts';

/** The argument, or without one whatever is piped in. `what` names it in an error. */
export async function argumentOrInput(argument: string | undefined, what: string): Promise<string> {
  if (argument !== undefined || process.stdin.isTTY) return argument ?? '';
  let text = '';
  for await (const chunk of process.stdin.setEncoding('utf8')) {
    text += chunk;
    if (text.length > LIMITS.textChars)
      throw new UsageError(`The ${what} is over the limit of ${LIMITS.textChars} characters.`);
  }
  return text.trim();
}

export function parseCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number, 1 or more.');
  return Number(text);
}
