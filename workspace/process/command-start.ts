import { type ChildProcess, spawn } from 'node:child_process';
import type { Duplex, Readable } from 'node:stream';
import type { Environment } from './spawn.ts';

export interface StartOptions {
  cwd: string;
  env: Environment;
  enclosure?: Enclosure;
  /** For a program that Muster talks to: it gets standard input, and its standard error is kept apart. */
  dialogue?: { input: Readable; onErrorOutput(text: string): void };
}

/** How to run a command in the sandbox. */
export interface Enclosure {
  /** The command line that starts bubblewrap, and the options to give it. */
  bubblewrap: string[];
  options: string[];
  /** The PATH of what runs outside. */
  searchPath: string;
  /** Variables that the command's own may override. */
  env: Record<string, string>;
  hostsFile: string | null;
  threads: number | null;
}

/**
 * Runs its arguments with two helpers in its process group. One holds a pipe to this process and kills the group when that
 * closes, so no command outlives its worker, even one that was killed. The other is `cat`: Node's pipes are
 * sockets, which a command could not reopen as /dev/stdout.
 */
const supervisor = (redirections: string): string => `
trap '' TERM
( { read -r -u 3; kill -KILL 0; } >/dev/null 2>&1 & )
exec 3<&-
${redirections}
trap - TERM
exec "$@"`;

const ONE_OUTPUT = 'exec > >(cat <&0 &) 2>&1';
const DIALOGUE = 'exec < <(cat <&0 2>/dev/null &); exec 2> >(cat <&0 >&2 &); exec > >(cat <&0 2>/dev/null &)';

/** The descriptors on which bubblewrap reads its options and /etc/hosts, and reports its first process. */
const [OPTIONS_FD, HOSTS_FD, INFO_FD] = [4, 5, 6];

/** Starts a command as the leader of a new session. */
export function startCommand(command: string, { cwd, env, enclosure, dialogue }: StartOptions): ChildProcess {
  // With a socket as its input, bash would take itself for a remote shell and read ~/.bashrc.
  const supervised = (argv: string[]): string[] => [
    '--norc',
    '-c',
    supervisor(dialogue ? DIALOGUE : ONE_OUTPUT),
    'bash',
    ...argv,
  ];
  const ifDialogue = dialogue ? 'pipe' : 'ignore';
  const stdio = [ifDialogue, 'pipe', ifDialogue, 'pipe'] as const;
  if (!enclosure)
    return spawn('bash', supervised(['bash', '-c', command]), { cwd, env, detached: true, stdio: [...stdio] });

  const { bubblewrap, searchPath, hostsFile, threads } = enclosure;
  const variables = Object.entries({ ...enclosure.env, ...env });
  // Nothing outside runs with the command's variables or in its folder: BASH_ENV or PATH could name the agent's files.
  const options = [
    ...enclosure.options,
    ...(hostsFile === null ? [] : ['--ro-bind-data', `${HOSTS_FD}`, '/etc/hosts']),
    ...['--info-fd', `${INFO_FD}`],
    ...variables.flatMap(([name, value]) => (value === undefined ? [] : ['--setenv', name, value])),
  ];
  if (options.some((option) => option.includes('\0')))
    throw new Error('A variable or a path contains a NUL character.');
  // A limit that is lower already cannot be raised, and need not be.
  const limited = threads === null ? [] : ['bash', '-pc', `ulimit -u ${threads} 2>/dev/null; exec "$@"`, 'bash'];
  const argv = [...bubblewrap, '--args', `${OPTIONS_FD}`, '--', ...limited, 'bash', '-c', command];
  const child = spawn('bash', supervised(argv), {
    cwd: '/',
    env: { PATH: searchPath },
    detached: true,
    stdio: [...stdio, 'pipe', hostsFile === null ? 'ignore' : 'pipe', 'pipe'],
  });
  // If bubblewrap ends before it has read these, its output and exit code say why.
  const feed = (descriptor: number, text: string): unknown =>
    pipeOf(child, descriptor)
      ?.on('error', () => undefined)
      .end(text);
  feed(OPTIONS_FD, options.map((option) => `${option}\0`).join(''));
  if (hostsFile !== null) feed(HOSTS_FD, hostsFile);
  return child;
}

const pipeOf = (child: ChildProcess, descriptor: number): Duplex | undefined =>
  (child.stdio?.at(descriptor) as Duplex | null) ?? undefined;

/** Reports the id of the sandbox's own process group, if the command has a sandbox, as soon as that exists. */
export function onSandboxGroup(child: ChildProcess, report: (group: number) => void): void {
  let info = '';
  pipeOf(child, INFO_FD)?.on('data', (chunk: Buffer) => {
    info += chunk;
    const [, pid] = /"child-pid": (\d+)\D/.exec(info) ?? [];
    if (pid) report(Number(pid));
  });
}
