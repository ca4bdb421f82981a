// Reads a model's input to one of Muster's own tools: repairs it, checks it, and says what to change.

import { z } from 'zod';
import { invalidInput } from './errors.ts';
import type { JsonObject } from './fields.ts';
import { isObject, isPlaceholder, kindOf, listOr, objectOr, repairInput, valueAt } from './repair-input.ts';
import { clip, listSome } from './text.ts';

export interface ReadInput<Input> {
  input: Input;
  /** The input as the model should have written it. */
  repaired: unknown;
}

/** The descriptions of shared fields are written for the API's reference. A model has the tool's manual. */
export const schemaForModel = (schema: z.ZodType, io: 'input' | 'output'): z.core.JSONSchema.BaseSchema =>
  z.toJSONSchema(schema, { io, override: ({ jsonSchema }) => void delete jsonSchema.description });

/** The function that it gives throws a `MusterError` that names the wrong fields. */
export function inputReader<Input>(schema: z.ZodType<Input>): (raw: unknown) => ReadInput<Input> {
  let jsonSchema: JsonObject | undefined;
  const check = (value: unknown): z.ZodSafeParseResult<Input> => schema.safeParse(value, { error: explain });
  return (raw) => {
    jsonSchema ??= z.toJSONSchema(schema, { io: 'input' });
    const required = listOr(jsonSchema.required);
    const mended = repairInput(jsonSchema, raw);
    // JSON Schema does not show refinements, such as that a path must not be blank.
    const refused = (check(mended).error?.issues ?? [])
      .map(({ path }) => path)
      .filter((path) => isPlaceholder(valueAt(mended, path)) && !(path.length === 1 && required.includes(path[0])));
    const repaired = refused.reduce(withoutField, mended);

    // A model that fills in every field does not mean to clear those that can be cleared.
    const fields = Object.entries(objectOr(repaired));
    const isPadded = fields.length < Object.keys(objectOr(raw)).length;
    const meant = fields.filter(([name, value]) => required.includes(name) || (value !== null && value !== ''));
    const lean = Object.fromEntries(meant);
    const chosen = isPadded && check(lean).success ? lean : repaired;
    const { data, error } = check(chosen);
    if (error) throw invalidInput(error);
    return { input: data, repaired: chosen };
  };
}

function withoutField(value: unknown, [step, ...rest]: PropertyKey[]): unknown {
  if (Array.isArray(value)) return value.map((item, index) => (index === step ? withoutField(item, rest) : item));
  if (!isObject(value) || typeof step !== 'string') return value;
  const { [step]: inner, ...others } = value;
  return rest.length === 0 ? others : { ...value, [step]: withoutField(inner, rest) };
}

const KINDS: Record<string, string> = {
  string: 'a string',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
  record: 'an object',
};

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'unrecognized_keys' && issue.inst instanceof z.ZodObject) {
    const fields = listSome(Object.keys(issue.inst.shape), 30) || 'none';
    return `there is no field ${clip(listSome(issue.keys), 100)}. The fields are: ${fields}`;
  }
  if (issue.code !== 'invalid_type') return undefined;
  const { expected, input } = issue;
  const wanted = KINDS[expected] ?? expected;
  if (input === undefined) return `is missing, and must be ${wanted}`;
  const given = typeof input === 'object' ? (KINDS[kindOf(input)] ?? 'null') : clip(JSON.stringify(input), 60);
  return `must be ${wanted}, not ${given}`;
}
