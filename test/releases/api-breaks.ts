// Finds what a program that was written against one OpenAPI document would miss in a later one. Additions are no break.
import { isDeepStrictEqual } from 'node:util';
import { ACCESS } from '../../schema/api/token.ts';

const LOWER_BOUNDS = ['minimum', 'exclusiveMinimum', 'minLength', 'minItems', 'minProperties'];
const UPPER_BOUNDS = ['maximum', 'exclusiveMaximum', 'maxLength', 'maxItems', 'maxProperties'];
/** No one can tell whether a new one of these accepts all that the old one did. */
const OTHER_LIMITS = ['pattern', 'format', 'multipleOf', 'uniqueItems', 'propertyNames', 'prefixItems', 'allOf', 'not'];
const ANY_TYPE = ['object', 'array', 'string', 'number', 'boolean', 'null'];
/** From the fewest tokens to the most. */
const ACCESS_ORDER = [...Object.keys(ACCESS), undefined];

/** One line for each break. */
export function apiBreaks(released, current) {
  const [before, after] = [released, current].map((document) => inlined(document, document));
  const breaks = [];
  for (const [path, methods] of Object.entries(before.paths))
    for (const [method, operation] of Object.entries(methods))
      breaks.push(
        ...within(`${method.toUpperCase()} ${path}`, operation, after.paths[path]?.[method], operationBreaks),
      );
  // Generated clients name their types after these.
  for (const name of Object.keys(before.components.schemas))
    if (!after.components.schemas[name]) breaks.push(`the schema ${name} is gone`);
  return breaks;
}

/** The same for the JSON Schema of an input. */
export const inputBreaks = (name, released, current) =>
  within(name, inlined(released, released), current && inlined(current, current), requestBreaks);

function inlined(value, root) {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => inlined(item, root));
  const { $ref, ...rest } = value;
  const target = $ref?.split('/').reduce((parent, key) => (key === '#' ? root : parent[key]), null);
  return Object.fromEntries(Object.entries({ ...target, ...rest }).map(([key, item]) => [key, inlined(item, root)]));
}

function within(place, before, after, compare) {
  return after === undefined ? [`${place}: is gone`] : [...compare(before, after)].map((line) => `${place}: ${line}`);
}

function* operationBreaks(before, after) {
  if (before.operationId && before.operationId !== after.operationId) yield `is no longer called ${before.operationId}`;
  if (ACCESS_ORDER.indexOf(after['x-access']) < ACCESS_ORDER.indexOf(before['x-access'])) yield 'needs more rights';
  if (after.security && !before.security) yield 'needs a token';
  yield* requestBreaks(parametersOf(before), parametersOf(after));
  if (after.requestBody?.required && !before.requestBody?.required) yield 'needs a body';
  if (after.requestBody && !before.requestBody) {
    const { schema } = after.requestBody.content['application/json'] ?? {};
    if (schema?.required?.length > 0) yield 'needs a body';
  }
  for (const [type, { schema = {} }] of Object.entries(before.requestBody?.content ?? {}))
    yield* within('body', schema, schemaFor(after.requestBody, type), requestBreaks);
  for (const [status, { content = {} }] of Object.entries(before.responses)) {
    if (!after.responses[status]) yield `${status}: is gone`;
    else
      for (const [type, { schema = {} }] of Object.entries(content))
        yield* within(status, schema, schemaFor(after.responses[status], type), responseBreaks);
  }
}

const schemaFor = (message, type) => message?.content?.[type] && (message.content[type].schema ?? {});

/** As if they were the fields of one object. */
function parametersOf({ parameters = [] }) {
  const nameOf = (parameter) => `${parameter.in} ${parameter.name}`;
  return {
    type: 'object',
    properties: Object.fromEntries(parameters.map((parameter) => [nameOf(parameter), parameter.schema])),
    required: parameters.filter(({ required }) => required).map(nameOf),
  };
}

/** A schema as alternatives that each have one type. */
function optionsOf({ anyOf, oneOf, const: constant, ...schema }) {
  const union = anyOf ?? oneOf;
  if (union) return union.flatMap((option) => optionsOf({ ...schema, ...option }));
  const values = constant === undefined ? schema.enum : [constant];
  return [schema.type ?? ANY_TYPE]
    .flat()
    .map((type) => (type === 'null' ? { type, default: schema.default } : { ...schema, type, enum: values }));
}

const covers = (wide, narrow) => wide.type === narrow.type || (wide.type === 'number' && narrow.type === 'integer');

/** What tells one object of a union from the others, such as an event's type. */
function tagOf({ properties = {} }) {
  const tags = [properties.type, properties.kind].map((field) => field?.enum ?? [field?.const]);
  return tags.find((values) => values.length === 1 && values[0] !== undefined)?.[0];
}

/** Each old alternative must live on in one of the new ones. */
function* unionBreaks(before, after, areAlike, compare) {
  const [options, successors] = [optionsOf(before), optionsOf(after)];
  const isTagged = options.filter(({ type }) => type === 'object').length > 1;
  for (const option of options) {
    const tag = isTagged ? tagOf(option) : undefined;
    const alike = successors.filter((next) => areAlike(option, next) && (tag === undefined || tagOf(next) === tag));
    const [fewest] = alike.map((next) => [...compare(option, next)]).sort((a, b) => a.length - b.length);
    if (!fewest) yield `${tag ?? `the type ${option.type}`} is gone`;
    else yield* fewest.map((line) => (tag === undefined ? line : `${tag}: ${line}`));
  }
}

function* partBreaks(before, after, compare) {
  for (const value of before.enum ?? [])
    if (after.enum && value !== null && !after.enum.includes(value)) yield `${value} is gone`;
  for (const [name, field] of Object.entries(before.properties ?? {}))
    yield* within(name, field, after.properties?.[name], compare);
  if (before.type === 'array' && (before.items || after.items)) yield* compare(before.items ?? {}, after.items ?? {});
  const [values, laterValues] = [before, after].map(({ additionalProperties }) => additionalProperties);
  if (typeof values === 'object' || (typeof laterValues === 'object' && values !== false))
    if (laterValues !== false) yield* within('*', { ...values }, { ...laterValues }, compare);
}

/** All that could be sent must still be accepted, and mean the same. */
function requestBreaks(released, current) {
  if (isDeepStrictEqual(released, current)) return [];
  const isAccepted = (option, next) => covers(next, option);
  return unionBreaks(released, current, isAccepted, function* (before, after) {
    for (const name of after.required ?? []) if (!before.required?.includes(name)) yield `${name}: is now required`;
    if (after.enum && !before.enum) yield 'takes only listed values';
    if (after.additionalProperties === false && before.additionalProperties !== false) yield 'takes no other fields';
    if (before.default !== undefined && !isDeepStrictEqual(before.default, after.default)) yield 'has another default';
    for (const key of LOWER_BOUNDS) if (after[key] > (before[key] ?? -Infinity)) yield `${key} is higher`;
    for (const key of UPPER_BOUNDS) if (after[key] < (before[key] ?? Infinity)) yield `${key} is lower`;
    for (const key of OTHER_LIMITS)
      if (key in after && !isDeepStrictEqual(before[key], after[key])) yield `${key} has changed`;
    yield* partBreaks(before, after, requestBreaks);
  });
}

/** All that was answered must still be, and never as a type that the reader does not expect. */
function* responseBreaks(released, current) {
  if (isDeepStrictEqual(released, current)) return;
  const known = optionsOf(released);
  for (const next of optionsOf(current))
    if (!known.some((option) => covers(option, next))) yield `can now be ${next.type}`;
  // An answer that is no longer ever null, or that has become more exact, troubles no reader.
  const alternatives = known.length === ANY_TYPE.length && !released.anyOf && !released.oneOf ? [] : known;
  const kept = { anyOf: alternatives.filter(({ type }) => type !== 'null') };
  yield* unionBreaks(kept, current, covers, function* (before, after) {
    for (const name of before.required ?? [])
      if (after.properties?.[name] && !after.required?.includes(name)) yield `${name}: can now be missing`;
    if (before.format && before.format !== after.format) yield 'format has changed';
    yield* partBreaks(before, after, responseBreaks);
  });
}
