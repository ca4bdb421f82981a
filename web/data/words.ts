// The server writes for programs and terminals too, so it names fields and flags. The page has words of its own.

/** What the page calls each field of a request. */
export const LABELS = {
  verify: 'Verify command',
  verifyTimeoutMs: 'Time limit for checks',
  onRedBase: 'If verify fails at the start',
  setup: 'Setup command',
  setupInputs: 'Setup inputs',
  review: 'Review',
  protectedPaths: 'Protected paths',
  maxBudgetUsd: 'Budget',
  deadline: 'Deadline',
  maxTurns: 'Turn limit',
  maxAgents: 'Agents at once',
  model: 'Model',
  outputStyle: 'Output style',
  push: 'Push',
  pullRequest: 'Pull request',
  'pullRequest.base': 'Merge into',
  permissionMode: 'Permissions',
  trustRepo: 'Trust the repository',
  allowedHosts: 'Allowed hosts',
  allowedTools: 'Allow rules',
  askTools: 'Ask rules',
  disallowedTools: 'Deny rules',
  vars: 'Variables',
  env: 'Secrets',
  setupEnv: 'Secrets for setup',
  prompt: 'Goal',
  repo: 'Repository',
  baseRef: 'Start from',
  name: 'Name',
  issue: 'Issue',
  leadType: 'Lead',
  agentType: 'Agent type',
  includeDirty: 'Uncommitted changes',
  maxDailyBudgetUsd: 'Daily budget',
} as const;

export type FieldName = keyof typeof LABELS;
export const isFieldName = (name: string): name is FieldName => Object.hasOwn(LABELS, name);

const quoted = (name: FieldName): string => `“${LABELS[name]}”`;

/**
 * Whole phrases of the server's, and never a bare name: a reason also carries what a command or an agent said, which
 * may well speak of a `maxTurns` of its own.
 */
const PHRASES: [RegExp, string][] = [
  [/set onRedBase to "land" to go on unverified/g, 'go on unverified'],
  [/(?<= s )\(verifyTimeoutMs\)/g, `(${quoted('verifyTimeoutMs')})`],
  [/(?<= turns? )\(maxTurns\)/g, `(${quoted('maxTurns')})`],
  [/(?<=tokens\. )Remove maxBudgetUsd\./g, `Clear ${quoted('maxBudgetUsd')}.`],
  [/(?<=MUSTER_MODELS names, or )remove maxBudgetUsd\./g, `clear ${quoted('maxBudgetUsd')}.`],
  [/To answer (\S+) and let it go on: muster send \S+ --to \S+ TEXT/g, 'Or answer $1, and it goes on.'],
  [/set one to pending to try it again/g, 'retry one'],
  [/Set a task to pending to try it again/g, 'Retry a task'],
  [/Stop the team, or pass force=true\./g, 'Stop the team first.'],
  [/only with trustRepo( \(--trust-repo\))?\./g, `only with ${quoted('trustRepo')}.`],
  [/is made with trustRepo\./g, `is made with ${quoted('trustRepo')}.`],
  [/Use disallowedTools and askTools\./g, `Use ${quoted('disallowedTools')} and ${quoted('askTools')}.`],
  [/go in env \(--env-file\)\./g, `go in ${quoted('env')}.`],
  [/from setupEnv to vars\./g, `from ${quoted('setupEnv')} to ${quoted('vars')}.`],
  [/the team's allowedHosts/g, `the team's ${quoted('allowedHosts')}`],
  [/with `muster run --resume TEAM --allow-host HOST`/g, "in the team's settings"],
  [/^outputStyle has no effect\./g, 'Its output style has no effect.'],
  [/"muster prune --dry-run" says how/g, '“Delete” first says how'],
  [/^GET \/v1\/teams\/\S+ has more warnings\./g, 'There are more warnings.'],
];

const QUOTATION = /(?<!\w)"[^"\n]*"|`[^`\n]*`/g;

/** Replaces the matches that do not begin inside a quotation. */
function replaceUnquoted(text: string, pattern: RegExp, replace: (match: string[]) => string): string {
  const quotations = [...text.matchAll(QUOTATION)];
  let [result, end] = ['', 0];
  for (const match of text.matchAll(pattern)) {
    if (quotations.some(({ index, 0: quote }) => index < match.index && match.index < index + quote.length)) continue;
    result += text.slice(end, match.index) + replace(match);
    end = match.index + match[0].length;
  }
  return result + text.slice(end);
}

/** For a reason, a warning or an agent's error. */
export const inPageWords = (text: string): string =>
  PHRASES.reduce(
    (result, [pattern, words]) => replaceUnquoted(result, pattern, ([, name = '']) => words.replace('$1', name)),
    text,
  );

/** How a refusal names a field, such as `team.allowedHosts.2: `. It may list several. */
const FIELD_PATH = /(?<=^|; )(?:team\.|limits\.)?(pullRequest\.base|\w+)(?:\.([^\s:]+))?: /g;
/** A name that is no English word, and no part of a path or an address. */
const CAMEL_CASE = /(?<![\w./:=-])[a-z]+(?:[A-Z][a-z]+)+(?![\w/=-]|\.\w)/g;

const VALIDATOR_PHRASES: [RegExp, string][] = [
  [/Invalid input: expected \w+, received undefined/g, 'is needed'],
  [/Invalid key in record/g, 'is not a valid name'],
  [/Too big: expected number to be <=/g, 'must be at most '],
  [/Too small: expected number to be >=/g, 'must be at least '],
];

/** For a request that the server refused. `fields` are those that it names, as a form's controls are named. */
export function explainRefusal(detail: string): { text: string; fields: string[] } {
  const fields: string[] = [];
  const plain = VALIDATOR_PHRASES.reduce(
    (result, [pattern, words]) => replaceUnquoted(result, pattern, () => words),
    inPageWords(detail),
  );
  const labelled = replaceUnquoted(plain, FIELD_PATH, ([path = '', name = '', part]) => {
    fields.push(name);
    if (!isFieldName(name)) return path;
    if (part === undefined) return `${LABELS[name]}: `;
    return `${LABELS[name]}, ${/^\d+$/.test(part) ? `entry ${Number(part) + 1}` : part}: `;
  });
  const text = replaceUnquoted(labelled, CAMEL_CASE, ([name = '']) => {
    if (!isFieldName(name)) return name;
    fields.push(name);
    return quoted(name);
  });
  return { text, fields };
}

/** The fields that a text in the page's words points to. */
export const fieldsNamedIn = (text: string): FieldName[] =>
  (Object.keys(LABELS) as FieldName[]).filter((name) => text.includes(quoted(name)));
