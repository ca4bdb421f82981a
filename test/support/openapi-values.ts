// Values for the schemas of an OpenAPI document: mostly valid, so that they get past validation, and often odd.
import fc from 'fast-check';

const ODD_TEXTS = [
  '',
  ' ',
  '\0',
  'a\ud83d',
  '*',
  '-1',
  '1e21',
  '999999999999999',
  '__proto__',
  'constructor',
  "';--",
  '%',
  '\\',
  '../..',
  '\r\n',
  'é'.repeat(5_000),
];
const ODD_OBJECTS = [
  '{"__proto__": {"a": 1}, "toJSON": 1}',
  '{"$schema": {"toString": 1}}',
  '{"$ref": "#/nowhere"}',
  '{"type": "string", "pattern": "("}',
  '{"type": "object", "required": ["a"]}',
  '{"a": 1e999, "\\u0000": "\\ud83d"}',
].map((text) => JSON.parse(text));

const text = fc.oneof(fc.constantFrom(...ODD_TEXTS), fc.string(), fc.string({ unit: 'binary' }));
const anything = fc.oneof(
  text,
  fc.jsonValue({ maxDepth: 2 }),
  fc.constantFrom(...ODD_OBJECTS, 2 ** 31, 2 ** 53, -1, 0.5),
);

/** `known` has, by field name, values that exist. A field in `pinned` takes no other value than those given. */
export function valuesOf(document, { known, pinned }) {
  function valid(schema, name) {
    if (schema.$ref) return valid(document.components.schemas[schema.$ref.split('/').at(-1)], name);
    if (schema.enum) return fc.constantFrom(...schema.enum);
    const choices = schema.anyOf ?? schema.oneOf ?? schema.type?.map?.((type) => ({ ...schema, type }));
    if (choices) return fc.oneof(...choices.map((choice) => valid(choice, name)));
    switch (schema.type) {
      case 'null':
        return fc.constant(null);
      case 'boolean':
        return fc.boolean();
      case 'integer':
      case 'number':
        return fc.constantFrom(schema.minimum ?? -(2 ** 40), 1, 2, schema.maximum ?? Number.MAX_SAFE_INTEGER);
      case 'string': {
        const invented = schema.pattern ? fc.stringMatching(new RegExp(schema.pattern)) : text;
        return known[name] ? mostly(fc.constantFrom(...known[name]), invented, 5) : invented;
      }
      case 'array':
        return fc.array(field(schema.items, name), { maxLength: 3 });
      case 'object':
        return schema.properties ? record(schema) : fc.oneof(fc.constantFrom(...ODD_OBJECTS), dictionary(schema));
      default:
        return anything;
    }
  }

  const mostly = (usual, rare, weight) => fc.oneof({ arbitrary: usual, weight }, { arbitrary: rare, weight: 1 });
  const field = (schema, name) =>
    pinned[name] ? fc.constantFrom(...pinned[name]) : mostly(valid(schema, name), anything, 15);
  const dictionary = ({ additionalProperties = {} }) =>
    fc.dictionary(text, field(additionalProperties), { maxKeys: 2 });

  /** Few optional fields at a time, or one of them would nearly always be refused. */
  function record({ properties, required = [] }) {
    const optional = Object.keys(properties).filter((name) => !required.includes(name));
    const fields = Object.fromEntries(Object.entries(properties).map(([name, schema]) => [name, field(schema, name)]));
    return fc
      .subarray(optional, { maxLength: Math.min(4, optional.length) })
      .chain((chosen) => fc.record(Object.fromEntries([...required, ...chosen].map((name) => [name, fields[name]]))));
  }

  return { valid, field, record };
}
