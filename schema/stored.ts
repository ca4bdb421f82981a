// JSON that an earlier release stored lacks the fields that have been added since. Reading it through its schema adds
// them. Nothing is validated, dropped or reordered: today's limits on input do not bind what was accepted before.
import type { z } from 'zod';
import { Team } from './teams/team.ts';
import { DEFAULT_SETTINGS, TeamSettings } from './teams/team-settings.ts';

type Schema = z.core.$ZodType;
type Fields = Record<string, unknown>;

/** What a missing field stands for, where that is not the empty value of its type. */
const DEFAULTS = new Map<Schema, Fields>([
  [TeamSettings, DEFAULT_SETTINGS],
  [Team, DEFAULT_SETTINGS],
]);

/** `stored` with every field that `schema` requires, at any depth. It is the same object if it lacks none. */
export function withAddedFields<S extends Schema>(schema: S, stored: unknown): z.output<S> {
  return fill(schema, stored) as z.output<S>;
}

function fill(schema: Schema, stored: unknown): unknown {
  if (typeof stored !== 'object' || stored === null) return stored;
  const { def } = (schema as z.core.$ZodTypes)._zod;
  const fields = stored as Fields;
  switch (def.type) {
    case 'object':
      return mapFields(fields, Object.entries(def.shape), (field, value, name) =>
        value === undefined ? valueWhenMissing(schema, name, field) : fill(field, value),
      );
    case 'record':
      return mapFields(
        fields,
        Object.keys(fields).map((name) => [name, def.valueType]),
        fill,
      );
    case 'array': {
      if (!Array.isArray(stored)) return stored;
      const items = stored.map((item) => fill(def.element, item));
      return items.every((item, index) => item === stored[index]) ? stored : items;
    }
    case 'union': {
      const option = optionFor(def, fields);
      return option ? fill(option, stored) : stored;
    }
    case 'optional':
    case 'nullable':
    case 'default':
      return fill(def.innerType, stored);
    default:
      return stored;
  }
}

function mapFields(
  stored: Fields,
  schemas: [string, Schema][],
  read: (schema: Schema, value: unknown, name: string) => unknown,
): Fields {
  let result = stored;
  for (const [name, schema] of schemas) {
    const value = read(schema, stored[name], name);
    if (value !== stored[name]) result = { ...result, [name]: value };
  }
  return result;
}

function valueWhenMissing(parent: Schema, name: string, field: Schema): unknown {
  const named = DEFAULTS.get(parent)?.[name];
  if (named !== undefined) return structuredClone(named);
  const { def } = (field as z.core.$ZodTypes)._zod;
  switch (def.type) {
    case 'default':
      return def.defaultValue;
    case 'nullable':
      return null;
    case 'array':
      return [];
    case 'record':
      return {};
    case 'boolean':
      return false;
    default:
      return undefined;
  }
}

/** Only a discriminated union says which of its options an incomplete value is. */
function optionFor(union: z.core.$ZodUnionDef, stored: Fields): Schema | undefined {
  if (!('discriminator' in union)) return undefined;
  const name = String(union.discriminator);
  return union.options.find((option) => option._zod.propValues?.[name]?.has(stored[name] as string));
}
