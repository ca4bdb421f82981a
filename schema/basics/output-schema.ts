import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { describeError } from './errors.ts';
import { isShallow, JsonObject } from './fields.ts';

export type CheckedOutput = { valid: true; value: unknown } | { valid: false; problem: string };

/** Returns what is wrong with a value, or null. Each schema has its own validator, so `$id`s cannot collide. */
function compile(schema: JsonObject): (value: unknown) => string | null {
  const options = { strict: false, allErrors: true, validateFormats: false };
  const ajv = String(schema.$schema).includes('draft-07') ? new Ajv(options) : new Ajv2020(options);
  const validate = ajv.compile({ ...schema, $async: false });
  return (value) => (validate(value) ? null : ajv.errorsText(validate.errors?.slice(0, 10), { dataVar: 'answer' }));
}

export const OutputSchema = JsonObject.superRefine((schema, context) => {
  try {
    // One that is nothing but a reference to itself compiles, and then never ends.
    compile(schema)({});
  } catch (error) {
    context.addIssue({ code: 'custom', message: `is not a valid JSON Schema: ${describeError(error)}` });
  }
});

/** Models often wrap JSON in a code fence with a sentence before it, so the last fence counts too. */
function parseAnswer(answer: string): CheckedOutput {
  const lastFence = [...answer.matchAll(/^```(?:json)?[ \t\r]*\n([\s\S]*?)\n```/gim)].at(-1)?.[1];
  try {
    return { valid: true, value: JSON.parse(lastFence ?? answer) };
  } catch (error) {
    return { valid: false, problem: `the answer is not JSON (${describeError(error)})` };
  }
}

function problemWith(value: unknown, schema: JsonObject): string | null {
  if (!isShallow(value)) return 'the answer nests too deeply';
  try {
    return compile(schema)(value);
  } catch (error) {
    if (error instanceof RangeError) return 'the schema refers to itself without end for this answer';
    throw error;
  }
}

export function checkOutput(schema: JsonObject, answer: string): CheckedOutput {
  const parsed = parseAnswer(answer);
  if (!parsed.valid) return parsed;
  const problem = problemWith(parsed.value, schema);
  return problem === null ? parsed : { valid: false, problem };
}
