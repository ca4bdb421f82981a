import { withoutWrappers } from './command-patterns.ts';
import type { SimpleCommand } from './shell.ts';

interface Reader {
  /** What of a file it can show: nothing, its name and size, or its content. */
  shows: 'nothing' | 'names' | 'content';
  /** Options with which it writes, runs a program, follows links, or takes its files from somewhere else. */
  unsafe?: RegExp;
  /** It may read files that its arguments do not name. */
  roams?: RegExp | true;
}

/** GNU programs accept any unambiguous start of a long option, so the patterns match starts too. */
const READERS = new Map<string, Reader>([
  ...['echo', 'pwd', 'true', 'false', 'which', 'basename', 'dirname', 'tr'].map((name): [string, Reader] => [
    name,
    { shows: 'nothing' },
  ]),
  ...['cat', 'head', 'tail', 'nl', 'cut', 'cmp'].map((name): [string, Reader] => [name, { shows: 'content' }]),
  ['cd', { shows: 'names', unsafe: /^-/ }],
  ['ls', { shows: 'names', unsafe: /^(-\w*L|--der)/ }],
  ['stat', { shows: 'names' }],
  ['du', { shows: 'names', unsafe: /^(-\w*[LX]|--(der|f|exclude-))/ }],
  ['wc', { shows: 'names', unsafe: /^--f/ }],
  ['sort', { shows: 'content', unsafe: /^(-\w*[oT]|--(o|co|f|t|ra))/ }],
  ['find', { shows: 'names', unsafe: /^-(exec|ok|delete|fprint|fls|files0|follow|L$)/ }],
  ['diff', { shows: 'content', unsafe: /^(-\w*[rlX]|--(rec|pa|fr|to|exclude-))/, roams: true }],
  ['grep', { shows: 'content', unsafe: /^(-\w*[Rf]|--(der|file=|exclude-f))/, roams: /^(-\w*[rd]|--(rec|di))/ }],
  [
    'rg',
    { shows: 'content', unsafe: /^(-\w*[Lzf]|--(pre|follow|search-zip|hostname-bin|file=|ignore-file))/, roams: true },
  ],
]);

const GIT: Reader = {
  shows: 'content',
  roams: true,
  unsafe: /^(-\w*[Of]|--(ou|ext|textc|op|no-ind|cont(e|$)|fil|show-sig|ignore-revs|exclude-[fp]|help))|%G/,
};
const GIT_SHOWING = new Set(['log', 'diff', 'show', 'blame', 'grep', 'rev-list', 'shortlog']);
const GIT_NAMING = new Set(['status', 'ls-files', 'ls-tree', 'rev-parse', 'merge-base']);
/** With this, `git status` shows a diff. */
const VERBOSE = /^(-\w*v|--v)/;
/** These also write, unless they have exactly such arguments. */
const GIT_LISTINGS = /^(branch( (-a|-r|-v|-vv|--list|--show-current))*|tag( -l| --list)?|stash list|remote( -v)?)$/;

function gitReader(args: string[]): Reader | undefined {
  const [subcommand = ''] = args;
  if (GIT_SHOWING.has(subcommand)) return GIT;
  if (GIT_NAMING.has(subcommand)) return { ...GIT, roams: VERBOSE };
  return GIT_LISTINGS.test(args.join(' ')) ? { ...GIT, roams: undefined } : undefined;
}

export interface Reading {
  program: string;
  /** Arguments that may name files. */
  paths: string[];
  /** It may show the content of files that `paths` does not list. */
  roams: boolean;
  hasGlob: boolean;
}

/** What a command reads, or null unless reading is all that it can do. Only a bare name is trusted, never a path. */
export function readingOf(command: SimpleCommand): Reading | null {
  const [first, ...args] = withoutWrappers(command).words;
  const values = args.map(({ value }) => value);
  const reader = first?.value === 'git' ? gitReader(values) : READERS.get(first?.value ?? '');
  // `nohup` can write a file of its own.
  if (!first || !reader || command.text.includes('nohup')) return null;

  const { shows, unsafe, roams } = reader;
  // A file whose name begins with a dash would become an option.
  const globMayBeOption = args.some(({ value, isGlob }) => isGlob && /^[-*?[]/.test(value));
  if (unsafe && (globMayBeOption || values.some((value) => unsafe.test(value)))) return null;
  const hasGlob = args.some(({ isGlob }) => isGlob);
  return {
    program: first.value,
    paths: values.filter((_, index) => shows !== 'nothing' || args[index]?.isGlob),
    roams: shows === 'content' && (hasGlob || roams === true || values.some((value) => roams?.test(value))),
    hasGlob,
  };
}
