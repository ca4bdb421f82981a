import { type ReactNode, useState } from 'react';
import type { ResponseOf } from '../../client/index.ts';
import { Field } from './form.tsx';

export type Types = ResponseOf<'inspectRepository'>['agentTypes'];

const SOURCES: Record<Types[number]['source'], string> = {
  project: "The repository's",
  personal: "The server's",
  acp: "Other vendors' agents",
  'built-in': 'Built in',
};

/** `others` are the choices that are no agent type, by value. */
const FIELDS = {
  leadType: { label: 'Lead', hint: 'The type of agent that takes the goal.', others: { '': "Muster's own" } },
  review: {
    label: 'Review',
    hint: 'Who reads each change before it lands.',
    others: { '': 'No one', person: 'A person' },
  },
};

interface Props {
  name: keyof typeof FIELDS;
  types: Types;
  /** It is shown until the person chooses. */
  given?: string;
  onChoose?(value: string): void;
}

/** A setting that names an agent type. */
export function TypeField({ name, types, given = '', onChoose }: Props): ReactNode {
  const { label, hint, others } = FIELDS[name];
  const [chosen, setChosen] = useState<string>();
  const value = chosen ?? given;
  const choose = (next: string): void => {
    setChosen(next);
    onChoose?.(next);
  };
  // A choice outlasts a change of repository. If the type is not there, the server says so.
  const isListed = Object.hasOwn(others, value) || types.some((type) => type.name === value);
  return (
    <Field label={label} hint={hint}>
      <select name={name} value={value} onChange={({ target }) => choose(target.value)}>
        {Object.entries(isListed ? others : { ...others, [value]: value }).map(([key, text]) => (
          <option key={key} value={key}>
            {text}
          </option>
        ))}
        {Object.entries(SOURCES).map(([source, title]) => {
          const group = types.filter((type) => type.source === source);
          return (
            group.length > 0 && (
              <optgroup key={source} label={title}>
                {group.map((type) => (
                  <option key={type.name} title={type.description}>
                    {type.name}
                  </option>
                ))}
              </optgroup>
            )
          );
        })}
      </select>
    </Field>
  );
}
