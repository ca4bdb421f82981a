// Which files decide what `verify` does, as opposed to those that it tests.
import { basename, normalize } from 'node:path/posix';
import { parse } from 'jsonc-parser';
import { z } from 'zod';
import type { Git } from '../../../workspace/git.ts';
import type { TextChange } from './tests.ts';

/** The words of the command, and of the package scripts and shell scripts that it leads to. */
export interface Trace {
  words: Set<string>;
  /** Those that are run as a program or by an interpreter, or given as a configuration. */
  programs: Set<string>;
}

const MOST = { scripts: 20, scriptBytes: 100_000 };

const RUNS_ITS_ARGUMENT = /^((ba|da|z)?sh|source|\.|node|tsx|deno|python[\d.]*|ruby|perl|php)$/;
const NAMES_A_CONFIGURATION = /^(-c|-f|-p|-r|--(config|project|require|import|file|rcfile))$/;

/** Test runners and linters read these without being told to. */
const RUNNER_SETTINGS =
  /^((jest|vitest|playwright|karma|cypress|ava|eslint)\.(conf|config|workspace)\.\w+|\.(mocharc|nycrc|c8rc|taprc|eslintrc|eslintignore|rspec|coveragerc)(\.\w+)?|(pytest|tox)\.ini|conftest\.py|noxfile\.py|phpunit\.xml(\.dist)?|nextest\.toml)$/;

/** The files that a program takes its commands from. */
const RECIPES: Record<string, RegExp> = {
  make: /^(GNUm|M|m)akefile$|\.mk$/,
  just: /^\.?[Jj]ustfile$/,
  rake: /^Rakefile$/,
  task: /^Taskfile\.ya?ml$/,
  turbo: /^turbo\.json$/,
};

/** Manifests change with every new dependency, so only their sections about tests count. */
const TEST_SECTIONS =
  /^\[+(tool[.:](pytest|tox|coverage)|tox:|testenv|test\]).*(\n(?!\[).*)*|^(autotests|test|doctest|harness) *=.*/gm;
const SECTIONED = ['pyproject.toml', 'setup.cfg', 'Cargo.toml'];

const Manifest = z.looseObject({ scripts: z.record(z.string(), z.string()).catch({}) }).catch({ scripts: {} });
const manifestOf = (text: string | null): z.infer<typeof Manifest> => Manifest.parse(parse(text ?? ''));
const RUNNER_KEYS = ['jest', 'mocha', 'ava', 'tap', 'nyc', 'c8'];

/** Follows `command` through the scripts of each of `trees`. */
export async function traceCommand(git: Git, command: string, trees: string[]): Promise<Trace> {
  const trace: Trace = { words: new Set(), programs: new Set() };
  const read = async (path: string): Promise<string[]> => {
    const show = (tree: string): ReturnType<Git['attempt']> =>
      git.attempt(['cat-file', 'blob', `${tree}:${path}`], { maxBytes: MOST.scriptBytes });
    return (await Promise.all(trees.map(show))).map(({ stdout }) => stdout.toString());
  };
  let manifests: Record<string, string>[] | undefined;
  const followed = new Set<string>();
  const texts = new Set([command]);
  for (const text of texts) {
    addWords(trace, text);
    if (usesPackageScripts(trace)) manifests ??= (await read('package.json')).map((json) => manifestOf(json).scripts);
    for (const scripts of manifests ?? [])
      for (const [name, script] of Object.entries(scripts)) if (runsScript(trace, name)) texts.add(script);
    for (const path of trace.programs) {
      if (followed.has(path) || followed.size >= MOST.scripts || !/\.(ba)?sh$|\/[^./]+$/.test(path)) continue;
      followed.add(path);
      for (const script of await read(path)) texts.add(script);
    }
  }
  return trace;
}

function addWords({ words, programs }: Trace, text: string): void {
  for (const command of text.replace(/^[ \t]*#.*/gm, '').split(/[;&|\n()`]+/)) {
    const parts = command
      .split(/[\s'"]+/)
      .filter((word) => word !== '' && !/^(\w+=|(if|then|else|do|exec|time|env|!)$)/.test(word))
      .flatMap((word) => word.split('='));
    for (const word of parts) words.add(word);
    const interpreter = parts.findIndex((word) => RUNS_ITS_ARGUMENT.test(basename(word)));
    const script = interpreter === -1 ? undefined : parts.slice(interpreter + 1).find((word) => !word.startsWith('-'));
    const configurations = parts.filter((_, index) => NAMES_A_CONFIGURATION.test(parts[index - 1] ?? ''));
    for (const path of [parts[0], script, ...configurations]) if (path) programs.add(normalize(path));
  }
}

const usesPackageScripts = ({ words }: Trace): boolean =>
  ['npm', 'pnpm', 'yarn', 'bun', 'turbo', '--run'].some((word) => words.has(word));

/** A script also runs as the `pre` or `post` of another, and through a pattern such as `test:*`. */
function runsScript({ words }: Trace, name: string): boolean {
  const names = [name, name.replace(/^(pre|post)/, ''), name.replace(/:.*/, ':*'), `npm:${name}`];
  return names.some((candidate) => words.has(candidate)) || (name === 'test' && words.has('t'));
}

const isRunWhole = ({ words, programs }: Trace, path: string): boolean =>
  programs.has(path) ||
  RUNNER_SETTINGS.test(basename(path)) ||
  Object.entries(RECIPES).some(([program, recipe]) => words.has(program) && recipe.test(basename(path)));

/** Whether `changesCheck` needs to see the file. */
export const isCheckCandidate = (trace: Trace, path: string): boolean =>
  isRunWhole(trace, path) || ['package.json', '.npmrc', '.muster.json', ...SECTIONED].includes(basename(path));

export function changesCheck(trace: Trace, { path, before, after }: TextChange): boolean {
  return isRunWhole(trace, path) || partThatRuns(trace, path, before) !== partThatRuns(trace, path, after);
}

function partThatRuns(trace: Trace, path: string, text: string | null): string {
  const name = basename(path);
  if (SECTIONED.includes(name)) return (text?.match(TEST_SECTIONS) ?? []).map((part) => part.trim()).join('\n');
  if (name === '.muster.json') return text ?? '';
  if (name === '.npmrc') return text?.match(/^(script-shell|node-options|ignore-scripts)\b.*/gm)?.join('\n') ?? '';
  if (name !== 'package.json') return '';
  const { scripts, ...rest } = manifestOf(text);
  const run = Object.entries(scripts).filter(([script]) => usesPackageScripts(trace) && runsScript(trace, script));
  return JSON.stringify([run.sort(), RUNNER_KEYS.map((key) => rest[key])]);
}
