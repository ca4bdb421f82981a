import { type ChildProcess, spawn } from 'node:child_process';
import type { Duplex, Readable } from 'node:stream';
import type { Environment } from './spawn.ts';

export interface StartOptions {
  cwd: string;
  env: Environment;
  wrapper?: Wrapper;
  /** For a program that Muster talks to: it gets standard input, and its standard error is kept apart. */
  dialogue?: { input: Readable; onErrorOutput(text: string): void };
}

/** A program that runs the command in a process group of its own, as a sandbox does. */
export interface Wrapper {
  /** Goes before the command's own line. */
  argv: string[];
  /** The texts that it reads, on the descriptors from `FIRST_INPUT_FD` on. */
  inputs: string[];
  /** Finds the id of that group in what it writes to `REPORT_FD`. */
  groupPattern: RegExp;
}

export const [REPORT_FD, FIRST_INPUT_FD] = [4, 5];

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

/** Starts a command as the leader of a new session. `onGroup` hears of its wrapper's group as soon as that exists. */
export function startCommand(
  command: string,
  { cwd, env, wrapper, dialogue }: StartOptions,
  onGroup: (group: number) => void,
): ChildProcess {
  // With a socket as its input, bash would take itself for a remote shell and read ~/.bashrc.
  const supervised = ['--norc', '-c', supervisor(dialogue ? DIALOGUE : ONE_OUTPUT), 'bash'];
  const ifDialogue = dialogue ? 'pipe' : 'ignore';
  const wrapperPipes = Array<'pipe'>(wrapper ? 1 + wrapper.inputs.length : 0).fill('pipe');
  const child = spawn('bash', [...supervised, ...(wrapper?.argv ?? []), 'bash', '-c', command], {
    cwd,
    env,
    detached: true,
    stdio: [ifDialogue, 'pipe', ifDialogue, 'pipe', ...wrapperPipes],
  });
  if (!wrapper) return child;

  const [report, ...inputs] = (child.stdio?.slice(REPORT_FD) ?? []) as (Duplex | null)[];
  // If the wrapper ends before it has read these, its output and exit code say why.
  for (const [index, pipe] of inputs.entries()) pipe?.on('error', () => undefined).end(wrapper.inputs[index]);
  let reported = '';
  report?.on('data', (chunk: Buffer) => {
    reported += chunk;
    const [, group] = wrapper.groupPattern.exec(reported) ?? [];
    if (group) onGroup(Number(group));
  });
  return child;
}
