import { type ChildProcess, spawn } from 'node:child_process';
import { describeError, systemCode } from '../schema/errors.ts';
import type { Environment } from './program.ts';

export type CommandEnd =
  | { kind: 'exit'; code: number }
  | { kind: 'signal'; signal: string }
  | { kind: 'timeout'; afterMs: number }
  | { kind: 'aborted' }
  | { kind: 'unstarted'; reason: string };

export interface CommandOptions {
  cwd: string;
  env: Environment;
  timeoutMs: number;
  signal: AbortSignal;
  /** Standard output and standard error together, in the order written. */
  onOutput(text: string): void;
}

/** From TERM to KILL, and how long a stray descendant may keep the output open. */
const GRACE_MS = 2_000;

/**
 * Runs `$0` with two helpers in its process group. One holds a pipe to this process and kills the group when that
 * closes, so no command outlives its worker, even one that was killed. The other is `cat`: Node's pipes are
 * sockets, which a command could not reopen as /dev/stdout.
 */
const SUPERVISOR = `
trap '' TERM
( { read -r -u 3; kill -KILL 0; } >/dev/null 2>&1 & )
exec 3<&-
exec > >(cat <&0 &) 2>&1
trap - TERM
exec bash -c "$0"`;

/** Runs a shell command. By the time it resolves, everything in the command's process group has been killed. */
export function runCommand(
  command: string,
  { cwd, env, timeoutMs, signal, onOutput }: CommandOptions,
): Promise<CommandEnd> {
  if (signal.aborted) return Promise.resolve({ kind: 'aborted' });
  return new Promise((resolve, reject) => {
    let child: ChildProcess;
    try {
      child = spawn('bash', ['-c', SUPERVISOR, command], {
        cwd,
        env,
        detached: true,
        stdio: ['ignore', 'pipe', 'ignore', 'pipe'],
      });
    } catch (error) {
      return resolve({ kind: 'unstarted', reason: describeError(error) });
    }

    let end: CommandEnd | undefined;
    let hasExited = false;
    let graceTimer: NodeJS.Timeout | undefined;
    const timeout = setTimeout(() => wind({ kind: 'timeout', afterMs: timeoutMs }), timeoutMs);
    const onAbort = (): void => wind({ kind: 'aborted' });

    function wind(cause: CommandEnd): void {
      end ??= cause;
      signalGroup(child, 'SIGTERM');
      graceTimer ??= setTimeout(finish, GRACE_MS);
    }

    function finish(): void {
      clearTimeout(timeout);
      clearTimeout(graceTimer);
      signal.removeEventListener('abort', onAbort);
      signalGroup(child, 'SIGKILL');
      child.removeAllListeners('exit');
      for (const stream of child.stdio ?? []) stream?.destroy();
      resolve(end ?? { kind: 'aborted' });
    }

    signal.addEventListener('abort', onAbort);
    child.on('error', (error) => {
      end = { kind: 'unstarted', reason: describeError(error) };
      finish();
    });
    child.on('exit', (code, signalName) => {
      hasExited = true;
      wind(code === null ? { kind: 'signal', signal: String(signalName) } : { kind: 'exit', code });
      if (child.stdout?.readableEnded) finish();
    });
    child.stdout?.setEncoding('utf8').on('data', (text: string) => {
      try {
        onOutput(text);
      } catch (error) {
        reject(error);
        finish();
      }
    });
    child.stdout?.on('end', () => hasExited && finish());
  });
}

function signalGroup({ pid }: ChildProcess, signal: NodeJS.Signals): void {
  if (pid === undefined) return;
  try {
    process.kill(-pid, signal);
  } catch (error) {
    // The group is empty already, or holds only what this user may not signal.
    if (!['ESRCH', 'EPERM'].includes(systemCode(error) ?? '')) throw error;
  }
}

export const succeeded = (end: CommandEnd): boolean => end.kind === 'exit' && end.code === 0;

export function describeEnd(end: CommandEnd): string {
  switch (end.kind) {
    case 'exit':
      return `Exit code ${end.code}`;
    case 'signal':
      return `Killed by ${end.signal}`;
    case 'timeout':
      return `Timed out after ${end.afterMs} ms`;
    case 'aborted':
      return 'Stopped';
    case 'unstarted':
      return `Could not start: ${end.reason}`;
  }
}
