// Form fields for a team's settings. `readSettings` turns such a form into a request.

import type { InputHTMLAttributes, ReactNode, SyntheticEvent } from 'react';
import type { Team } from '../../client/index.ts';
import { isStricter } from '../../schema/project/permission-mode.ts';
import type { UpdateTeam } from '../../schema/teams/team-settings.ts';
import { type Access, useAccess } from '../data/access.tsx';
import { LABELS } from '../data/words.ts';
import { dollars } from '../format.ts';
import { Field } from '../ui/form.tsx';
import { TypeField, type Types } from '../ui/type-field.tsx';
import { formatOf, type Setting, textOf } from './settings-text.ts';

export { readSettings, type Setting } from './settings-text.ts';

interface Control {
  hint?: string;
  unit?: string;
  /** By value, for a choice. The first is chosen unless the settings say otherwise. */
  options?: Record<string, string>;
  /** For one line. With neither this nor `options`, it is a box that grows. */
  input?: InputHTMLAttributes<HTMLInputElement>;
}

export const MODES: Record<Team['permissionMode'], string> = {
  acceptEdits: 'Edit and run sandboxed commands freely',
  default: 'Ask before edits and commands',
  plan: 'Plan first, then ask me',
  dontAsk: 'Refuse whatever would ask',
  bypassPermissions: 'Allow everything',
};

export const ON_RED_BASE: Record<Team['onRedBase'], string> = {
  stop: 'Stop before more is spent',
  land: 'Go on, and land work unverified',
};

const AMOUNT = { type: 'number', step: 'any', min: 0 };
const COUNT = { type: 'number', min: 1 };

type PlainSetting = Exclude<Setting, 'review'>;

const CONTROLS: Record<PlainSetting, Control> = {
  verify: { hint: 'Work lands only when it passes, such as npm test.' },
  verifyTimeoutMs: { unit: 'minutes', hint: 'Blank is 10.', input: { ...AMOUNT, min: 0.00001, max: 1_440 } },
  onRedBase: { hint: 'Go on when the goal is to mend the tests, or to write them.', options: ON_RED_BASE },
  setup: { hint: 'Prepares each worktree, such as npm ci.' },
  setupInputs: { hint: 'Files that make it run again, one pattern a line. Blank is manifests and lock files.' },
  protectedPaths: { hint: 'A change to one waits for a person. One pattern a line, such as .github/**' },
  maxBudgetUsd: { unit: 'dollars', hint: 'The team waits for you once it is spent. Blank is no limit.', input: AMOUNT },
  deadline: {
    hint: 'In your time zone. A team still at work then is stopped for good.',
    input: { type: 'datetime-local', max: '9999-12-31T23:59' },
  },
  maxTurns: { hint: 'For each agent. Blank is no limit.', input: COUNT },
  maxAgents: { hint: 'Blank is 16.', input: COUNT },
  model: { hint: "Blank is the server's default.", input: {} },
  outputStyle: { hint: 'Explanatory, Learning, or one of your own.', input: {} },
  push: { hint: 'A pull request needs it.', options: { '': 'Keep the branch off the remote', on: 'Push the branch' } },
  pullRequest: {
    options: {
      '': 'Open none',
      on: 'Open one, as a draft until the team completes',
      ready: 'Open one, ready for review',
      draft: 'Open one, and leave it a draft',
    },
  },
  'pullRequest.base': { hint: 'For a pull request. Blank is the branch that the team starts from.', input: {} },
  permissionMode: { options: MODES },
  trustRepo: {
    hint: 'Its hooks, MCP servers and allow rules run code.',
    options: { '': 'No', on: 'Yes, use all of its settings' },
  },
  allowedHosts: { hint: 'What commands may reach, one a line, such as *.example.com' },
  allowedTools: { hint: 'One a line, such as Bash(npm test:*)' },
  askTools: { hint: 'One a line, such as Bash(git push:*)' },
  disallowedTools: { hint: 'One a line, such as Read(.env)' },
  vars: { hint: 'NAME=value, one a line. Anyone who sees the team can read them.' },
  env: { hint: 'NAME=value, one a line. They are masked, and never shown again.' },
  setupEnv: { hint: 'The same, for the setup command alone.' },
};

export const SETTING_GROUPS: Record<string, Setting[]> = {
  Checks: ['verify', 'setup', 'verifyTimeoutMs', 'onRedBase', 'review', 'protectedPaths', 'setupInputs'],
  Limits: ['maxBudgetUsd', 'deadline', 'maxTurns', 'maxAgents'],
  Publishing: ['pullRequest', 'pullRequest.base', 'push'],
  Rights: ['permissionMode', 'trustRepo', 'allowedHosts', 'allowedTools', 'askTools', 'disallowedTools'],
  Environment: ['model', 'outputStyle', 'vars', 'env', 'setupEnv'],
};

/** A person's token may not set it. What the admin has set for them still shows, and they can take it back. */
export function isBeyond({ limits }: Access, name: Setting, values: UpdateTeam = {}): boolean {
  if (!limits || textOf(values, name) !== '') return false;
  if (name === 'push' || name.startsWith('pullRequest')) return !limits.push;
  if (name === 'allowedHosts' || name === 'allowedTools') return limits[name].length === 0;
  return name === 'trustRepo' && !limits.trustRepo;
}

interface FieldsProps {
  names: readonly Setting[];
  values?: UpdateTeam;
  /** The agent types that may review. */
  types?: Types;
}

/** Fields that start from `values`, to go inside a grid such as `.pair`. A new `key` starts them afresh. */
export function SettingsFields({ names, values = {}, types = [] }: FieldsProps): ReactNode {
  const access = useAccess();
  return names
    .filter((name) => !isBeyond(access, name, values))
    .map((name) =>
      name === 'review' ? (
        <TypeField key={name} name={name} types={types} given={textOf(values, name)} />
      ) : (
        <SettingField key={name} name={name} text={textOf(values, name)} />
      ),
    );
}

function SettingField({ name, text }: { name: PlainSetting; text: string }): ReactNode {
  const { unit, options, input } = CONTROLS[name];
  const { limits } = useAccess();
  const most = name === 'maxBudgetUsd' ? (limits?.maxBudgetUsd ?? null) : null;
  const hint = most === null ? CONTROLS[name].hint : `Your token allows up to ${dollars(most)} for each team.`;
  const isOffered = (value: string): boolean =>
    name !== 'permissionMode' ||
    !limits ||
    value === text ||
    !isStricter(limits.permissionMode, value as Team['permissionMode']);
  const check = ({ currentTarget: box }: SyntheticEvent<HTMLTextAreaElement>): void =>
    box.setCustomValidity((box.value.trim() !== text && formatOf(name).problem?.(box.value)) || '');
  return (
    <Field label={unit ? `${LABELS[name]} in ${unit}` : LABELS[name]} hint={hint}>
      {options ? (
        <select name={name} defaultValue={text}>
          {Object.entries(options)
            .filter(([value]) => isOffered(value))
            .map(([value, meaning]) => (
              <option key={value} value={value}>
                {meaning}
              </option>
            ))}
        </select>
      ) : input ? (
        <input name={name} defaultValue={text} spellCheck={false} {...input} />
      ) : (
        <textarea name={name} defaultValue={text} rows={1} className="mono" spellCheck={false} onInput={check} />
      )}
    </Field>
  );
}
