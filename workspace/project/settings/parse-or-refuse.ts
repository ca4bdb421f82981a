import { z } from 'zod';
import { describeInputError, MusterError } from '../../../schema/basics/errors.ts';
import { Unreadable } from '../../git/committed-text.ts';
import { parseLooseJson } from '../formats/loose-json.ts';

/** For a JSON file that a team must not go on without. The error begins with `problem`. */
export async function parseOrRefuse<T>(text: Promise<string>, schema: z.ZodType<T>, problem: string): Promise<T> {
  try {
    return schema.parse(parseLooseJson(await text));
  } catch (error) {
    if (!(error instanceof Unreadable || error instanceof SyntaxError || error instanceof z.ZodError)) throw error;
    throw new MusterError('invalid_repo', `${problem}: ${describeInputError(error)}.`);
  }
}
