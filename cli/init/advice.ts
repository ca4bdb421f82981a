// What `muster init` says when it cannot write a file.

import { listSome } from '../../schema/basics/text.ts';
import type { Check } from '../../schema/teams/check.ts';
import type { Project } from './project.ts';
import type { Proposal } from './propose.ts';

const MANIFEST = /(^|\/)(package\.json|pyproject\.toml|setup\.py|Cargo\.toml|go\.mod|Makefile)$/;

export function adviceOnNoTests({ files }: Project, { tools }: Proposal): string {
  const deeper = files.filter((path) => path.includes('/') && MANIFEST.test(path));
  return [
    tools.length > 0
      ? `Found a project that uses ${tools.join(' and ')}, but no tests to run in it.`
      : "Found no npm, pnpm, yarn, Python, Cargo, Go or Make project at the repository's root.",
    'Only committed files count.',
    ...(deeper.length > 0 ? [`There is ${listSome(deeper, 3)}: a command can begin with "cd FOLDER &&".`] : []),
    'Name the commands yourself: muster init --verify "WHAT TESTS IT" [--setup "WHAT INSTALLS IT"]',
  ].join('\n');
}

const IN_SETUP = [
  'If the project is installed in another way: --setup "COMMAND"',
  "If a program is missing: install it, on the PATH of Muster's daemon or of this command",
  'If a registry needs credentials: --setup-env-file FILE (see docs/environment.md)',
];
const IN_VERIFY = [
  'If the project is tested in another way: --verify "COMMAND", or --setup "COMMAND" for what is missing',
  'If the tests need a host or a local service: --allow-host HOST[:PORT]',
  'If they need variables: --var NAME=VALUE, or --env-file FILE for secrets',
];

export function adviceOnFailure({ step, outcome }: Check): string {
  const remedies = [
    ...(step === 'setup' ? IN_SETUP : IN_VERIFY),
    ...(outcome === 'could_not_run' ? ['If the time ran out: --verify-timeout 30m'] : []),
    'If the project itself is broken: mend it and commit, or write the file untried with --no-trial',
  ];
  return ['Nothing was written. Run "muster init" again:', ...remedies].join('\n  ');
}
