// A team's settings as the text in a form's fields, and back. Blank text stands for a setting's default.
import type { Team } from '../../client/index.ts';
import type { UpdateTeam } from '../../schema/teams/team-settings.ts';

export interface Format<Value> {
  show(value: NonNullable<Value>): string;
  read(text: string): Value;
  /** Why the text cannot be read. Whether its value makes sense is for the server to say. */
  problem?(text: string): string | undefined;
}

/** The server never gives a secret back, so this stands in its place. */
export const HIDDEN = '••••••';
const MINUTE_MS = 60_000;

const linesOf = (text: string): string[] => text.split('\n').flatMap((line) => line.trim() || []);

const TEXT: Format<string | null> = { show: String, read: (text) => text || null };
const LINES: Format<string[]> = { show: (lines) => lines.join('\n'), read: linesOf };
const SWITCH: Format<boolean> = { show: (isOn) => (isOn ? 'on' : ''), read: Boolean };

const numberOr = <Blank>(blank: Blank): Format<number | Blank> => ({
  show: String,
  read: (text) => (text ? Number(text) : blank),
});

const choice = <Value extends string>(): Format<Value> => ({ show: String, read: (text) => text as Value });

const LOCAL_TIME: Format<string | null> = {
  show(time) {
    const date = new Date(time);
    return new Date(date.getTime() - date.getTimezoneOffset() * MINUTE_MS).toISOString().slice(0, 16);
  },
  read: (text) => (text ? new Date(text).toISOString() : null),
};

const ASSIGNMENT = /^(?:export\s+)?([^=]+?)\s*=\s*(.*)$/;
const QUOTED = /^"(?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*"$/u;

/** A value that a bare line cannot hold is written as a JSON string. */
const VARIABLES: Format<Record<string, string>> = {
  show: (variables) =>
    Object.entries(variables)
      .map(([name, value]) => `${name}=${/^[\s"']|\s$|[\n\r]/.test(value) ? JSON.stringify(value) : value}`)
      .join('\n'),
  read: (text) =>
    Object.fromEntries(
      linesOf(text).map((line) => {
        const [, name = line, value = ''] = ASSIGNMENT.exec(line) ?? [];
        return [name, QUOTED.test(value) ? JSON.parse(value) : value.replace(/^'(.*)'$/, '$1')];
      }),
    ),
  problem(text) {
    const lines = linesOf(text);
    const wrong = lines.find((line) => !ASSIGNMENT.test(line));
    if (wrong) return `Write each as NAME=value, which "${wrong}" is not.`;
    const kept = lines.find((line) => line.includes(HIDDEN));
    return kept && `Secrets are replaced all at once, so type the value of ${kept.split('=')[0]} again.`;
  },
};

type PullRequest = NonNullable<UpdateTeam['pullRequest']>;
const PULL_REQUEST: Format<PullRequest | null> = {
  show(setting) {
    if (typeof setting === 'boolean') return setting ? 'on' : '';
    return setting.draft === undefined ? 'on' : setting.draft ? 'draft' : 'ready';
  },
  read: (text) => (text ? text === 'on' || { draft: text === 'draft' } : null),
};

/** The one field that is a part of a setting. */
const BASE = 'pullRequest.base';
type Values = Required<UpdateTeam> & { [BASE]: string | null };

export const FORMATS = {
  verify: TEXT,
  verifyTimeoutMs: {
    show: (ms) => String(Number((ms / MINUTE_MS).toPrecision(6))),
    read: (text) => Math.round(Number(text || 10) * MINUTE_MS),
  },
  onRedBase: choice(),
  setup: TEXT,
  setupInputs: { show: LINES.show, read: (text) => (text ? linesOf(text) : null) },
  review: TEXT,
  protectedPaths: LINES,
  maxBudgetUsd: numberOr(null),
  deadline: LOCAL_TIME,
  maxTurns: numberOr(null),
  maxAgents: numberOr(16),
  model: TEXT,
  outputStyle: TEXT,
  push: SWITCH,
  pullRequest: PULL_REQUEST,
  [BASE]: TEXT,
  permissionMode: choice(),
  trustRepo: SWITCH,
  allowedHosts: LINES,
  allowedTools: LINES,
  askTools: LINES,
  disallowedTools: LINES,
  vars: VARIABLES,
  env: VARIABLES,
  setupEnv: VARIABLES,
} satisfies { [Name in keyof Values]?: Format<Values[Name]> };

export type Setting = keyof typeof FORMATS;
export const SETTINGS = Object.keys(FORMATS) as Setting[];
export const formatOf = (name: Setting): Format<unknown> => FORMATS[name];

/** A team's settings, as a request would give them. */
export function settingsOf(team: Team): UpdateTeam {
  const hidden = (names: string[]): Record<string, string> => Object.fromEntries(names.map((name) => [name, HIDDEN]));
  return {
    ...team,
    pullRequest: team.pullRequestOptions,
    env: hidden(team.envNames),
    setupEnv: hidden(team.setupEnvNames),
  };
}

export function textOf(settings: UpdateTeam, name: Setting): string {
  const { pullRequest } = settings;
  const value = name === BASE ? (typeof pullRequest === 'object' ? pullRequest?.base : null) : settings[name];
  return value === undefined || value === null ? '' : formatOf(name).show(value);
}

const tidy = (text: string): string => text.replace(/\r\n?/g, '\n').trim();
export const typedIn = (fields: FormData, name: Setting): string => tidy(String(fields.get(name) ?? ''));

/** The form's fields that no longer show what `shown` has. */
export const changedIn = (fields: FormData, shown: UpdateTeam): Setting[] =>
  SETTINGS.filter((name) => fields.has(name) && typedIn(fields, name) !== tidy(textOf(shown, name)));

/**
 * The settings in a form that differ from `shown`, where a blank clears one. With no `shown`, that is every one that
 * is not blank.
 */
export function readSettings(fields: FormData, shown: UpdateTeam = {}): UpdateTeam {
  const read = (name: Setting): unknown => formatOf(name).read(typedIn(fields, name));
  const changed = changedIn(fields, shown);
  const settings: UpdateTeam = Object.fromEntries(
    changed.filter((name) => name !== BASE).map((name) => [name, read(name)]),
  );
  if (!changed.some((name) => name.startsWith('pullRequest'))) return settings;
  const current = (name: Setting): string => (fields.has(name) ? typedIn(fields, name) : textOf(shown, name));
  // A form that asks only where to merge, as a trigger's does, always opens a pull request.
  const wanted = fields.has('pullRequest') ? PULL_REQUEST.read(current('pullRequest')) : shown.pullRequest || true;
  const base = current(BASE) || undefined;
  if (!wanted || (wanted === true && !base)) return { ...settings, pullRequest: wanted };
  return { ...settings, pullRequest: { ...(wanted !== true && wanted), base } };
}
