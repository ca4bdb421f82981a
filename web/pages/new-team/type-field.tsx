import type { ReactNode } from 'react';
import { Field } from '../../ui/form.tsx';
import type { RepositoryFacts } from './file-settings.ts';

type Types = RepositoryFacts['agentTypes'];

const SOURCES: Record<Types[number]['source'], string> = {
  project: "The repository's",
  personal: "The server's",
  acp: "Other vendors' agents",
  'built-in': 'Built in',
};

interface Props {
  name: string;
  label: string;
  hint: string;
  /** The choices that are no agent type, by value. */
  others: Record<string, string>;
  types: Types;
  value: string;
  onChange(value: string): void;
}

export function TypeField({ name, label, hint, others, types, value, onChange }: Props): ReactNode {
  // A choice outlasts a change of repository. If the type is not there, the server says so.
  const isListed = value in others || types.some((type) => type.name === value);
  return (
    <Field label={label} hint={hint}>
      <select name={name} value={value} onChange={({ target }) => onChange(target.value)}>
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
