import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { describeError, invalidInput } from '../schema/errors.ts';
import { ModelFacts } from '../schema/known-models.ts';
import { UsageError } from './usage-error.ts';

const ModelsFile = z.record(z.string(), ModelFacts, 'must be an object with an entry for each model id');

export function readModelsFile(path: string): Record<string, ModelFacts> {
  try {
    const bytes = readFileSync(path);
    // Windows PowerShell saves UTF-16. The decoder drops a byte-order mark.
    const text = new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes);
    return ModelsFile.parse(JSON.parse(text));
  } catch (error) {
    const cause = error instanceof z.ZodError ? invalidInput(error).message : describeError(error);
    throw new UsageError(`MUSTER_MODELS names ${path}, which is no usable JSON table of models: ${cause}`);
  }
}
