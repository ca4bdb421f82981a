import { createContext, type ReactNode, use } from 'react';
import { Disclosure } from '../ui/disclosure.tsx';
import type { Schema } from './document.ts';

export const NamedSchemas = createContext<Record<string, Schema>>({});

const nameOf = (ref: string): string => ref.split('/').at(-1) ?? ref;
const choicesOf = (schema: Schema): Schema[] | undefined => schema.oneOf ?? schema.anyOf;

/** A type in one line, as TypeScript would write it. */
export function typeOf(schema: Schema): string {
  const { $ref, items, allOf, additionalProperties: values, type = 'any' } = schema;
  const constants = 'const' in schema ? [schema.const] : schema.enum;
  if ($ref) return nameOf($ref);
  if (constants) return constants.map((value) => JSON.stringify(value)).join(' | ');
  if (allOf) return allOf.map(typeOf).join(' & ');
  const choices = choicesOf(schema);
  if (choices) return [...new Set(choices.map(typeOf))].join(' | ');
  const spell = (kind: string): string => {
    if (kind === 'array' && items) return typeOf(items).includes(' ') ? `(${typeOf(items)})[]` : `${typeOf(items)}[]`;
    return kind === 'object' && typeof values === 'object' ? `{ [name]: ${typeOf(values)} }` : kind;
  };
  return [type].flat().map(spell).join(' | ');
}

function notesOf({ format, pattern, default: fallback, minimum, maximum, maxLength }: Schema): string {
  const isBound = (bound: number | undefined): bound is number => Math.abs(bound ?? Infinity) < Number.MAX_SAFE_INTEGER;
  return [
    format ?? (pattern && `matches ${pattern}`),
    isBound(minimum) && `at least ${minimum}`,
    isBound(maximum) && `at most ${maximum.toLocaleString('en')}`,
    isBound(maxLength) && `up to ${maxLength.toLocaleString('en')} characters`,
    fallback !== undefined && `default ${JSON.stringify(fallback)}`,
  ]
    .filter(Boolean)
    .join(' · ');
}

/** A field that holds a named object shares that object's description. */
function descriptionOf(schema: Schema, named: Record<string, Schema>): string | undefined {
  const parts = schema.$ref ? [named[nameOf(schema.$ref)] ?? {}] : (schema.allOf ?? choicesOf(schema) ?? []);
  return schema.description ?? parts.map((part) => descriptionOf(part, named)).find(Boolean);
}

/** Descriptions are Markdown, of which Muster's use only backticks. */
function Description({ text = '' }: { text?: string }): ReactNode {
  const pieces = [...text.split('`').entries()];
  return (
    <span className="description">
      {pieces.map(([position, piece]) => (position % 2 ? <code key={position}>{piece}</code> : piece))}
    </span>
  );
}

/** The objects that a schema stands for: itself, its items, or its alternatives. */
function shapesOf(schema: Schema | undefined, named: Record<string, Schema>): Schema[] {
  if (!schema) return [];
  if (schema.$ref) return shapesOf(named[nameOf(schema.$ref)], named);
  if (schema.properties) return [schema];
  if (schema.allOf) {
    const parts = schema.allOf.flatMap((part) => shapesOf(part, named));
    const properties = Object.fromEntries(parts.flatMap((part) => Object.entries(part.properties ?? {})));
    return [{ properties, required: parts.flatMap(({ required = [] }) => required) }];
  }
  const values = typeof schema.additionalProperties === 'object' ? schema.additionalProperties : undefined;
  return (choicesOf(schema) ?? [schema.items ?? values]).flatMap((inner) => shapesOf(inner, named));
}

/** `isInput` marks the required fields. An answer has nearly all of its own, so there it would only be noise. */
export function Fields({ schema, isInput }: { schema: Schema; isInput: boolean }): ReactNode {
  const shapes = shapesOf(schema, use(NamedSchemas));
  if (shapes.length > 1)
    return [...shapes.entries()].map(([position, shape]) => {
      const tag = shape.properties?.type ?? shape.properties?.kind;
      return (
        <Disclosure
          key={position}
          className="property"
          summary={
            <>
              <code>{tag ? typeOf(tag) : `form ${position + 1}`}</code>
              <Description text={tag?.description} />
            </>
          }
        >
          <Fields schema={shape} isInput={isInput} />
        </Disclosure>
      );
    });
  const { properties = {}, required = [] } = shapes[0] ?? {};
  return Object.entries(properties).map(([name, field]) => (
    <Property key={name} name={name} schema={field} isInput={isInput} isRequired={required.includes(name)} />
  ));
}

interface PropertyProps {
  name: string;
  schema: Schema;
  isInput: boolean;
  isRequired?: boolean;
  /** Of a parameter: `path`, `query` or `header`. */
  place?: string;
}

export function Property({ name, schema, isInput, isRequired, place }: PropertyProps): ReactNode {
  const named = use(NamedSchemas);
  const line = (
    <>
      <code>{name}</code>
      <code className="type">{typeOf(schema)}</code>
      {isInput && isRequired && <small className="ink attention">required</small>}
      {place && <small>in the {place}</small>}
      <small>{notesOf(schema)}</small>
      <Description text={descriptionOf(schema, named)} />
    </>
  );
  if (shapesOf(schema, named).length === 0) return <div className="property">{line}</div>;
  return (
    <Disclosure className="property" summary={line}>
      <Fields schema={schema} isInput={isInput} />
    </Disclosure>
  );
}
