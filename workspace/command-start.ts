import { type ChildProcess, spawn } from 'node:child_process';
import type { Duplex } from 'node:stream';
import type { Environment } from './program.ts';

export interface StartOptions {
  cwd: string;
  env: Environment;
  enclosure?: Enclosure;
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
const SUPERVISOR = `
trap '' TERM
( { read -r -u 3; kill -KILL 0; } >/dev/null 2>&1 & )
exec 3<&-
exec > >(cat <&0 &) 2>&1
trap - TERM
exec "$@"`;

/** The descriptors on which bubblewrap reads its options and /etc/hosts, and reports its first process. */
const [OPTIONS_FD, HOSTS_FD, INFO_FD] = [4, 5, 6];

/** Starts a command as the leader of a new session. */
export function startCommand(command: string, { cwd, env, enclosure }: StartOptions): ChildProcess {
  const supervised = (argv: string[]): string[] => ['-c', SUPERVISOR, 'bash', ...argv];
  const stdio = ['ignore', 'pipe', 'ignore', 'pipe'] as const;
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
