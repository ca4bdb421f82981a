import { type ReactNode, useId } from 'react';
import type { Question } from '../../client/index.ts';
import { Text } from '../ui/limits.tsx';

/** A person's answer to one question: the labels of options, and their own words. */
export interface Choice {
  labels: string[];
  words: string;
}

export const NO_CHOICE: Choice = { labels: [], words: '' };

export const textOfChoice = ({ labels, words }: Choice = NO_CHOICE): string =>
  [...labels, words.trim()].filter(Boolean).join(', ');

interface ChoicesProps {
  question: Question;
  choice: Choice;
  isSteady: boolean;
  onChange(choice: Choice): void;
}

/** Where one answer is wanted, an option and one's own words replace each other. */
export function Choices({
  question: { question, options, multiSelect },
  choice,
  isSteady,
  onChange,
}: ChoicesProps): ReactNode {
  const name = useId();
  const kept = multiSelect ? choice : NO_CHOICE;
  const toggle = (label: string, isChosen: boolean): void =>
    onChange({ ...kept, labels: isChosen ? [...kept.labels, label] : kept.labels.filter((other) => other !== label) });
  return (
    <fieldset className="choices">
      <legend>{question}</legend>
      {options.map(({ label, description, preview }) => (
        <label key={label}>
          <input
            type={multiSelect ? 'checkbox' : 'radio'}
            name={name}
            checked={choice.labels.includes(label)}
            aria-disabled={!isSteady}
            onChange={({ target }) => toggle(label, target.checked)}
          />
          <span className="two-lines">
            {label}
            {description && <small>{description}</small>}
            {preview && <Text kind="code" text={preview} />}
          </span>
        </label>
      ))}
      <div className="own-words">
        <textarea
          rows={1}
          aria-label="Your own answer"
          placeholder={multiSelect ? 'Anything else' : 'Or answer in your own words'}
          value={choice.words}
          onChange={({ target }) => onChange({ ...kept, words: target.value })}
        />
        <button
          type="button"
          aria-disabled={!isSteady || textOfChoice(choice) === ''}
          onClick={() => onChange(NO_CHOICE)}
        >
          Clear
        </button>
      </div>
    </fieldset>
  );
}
