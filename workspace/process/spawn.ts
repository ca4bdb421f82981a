import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { systemCode } from '../../schema/basics/errors.ts';

export type Environment = Record<string, string | undefined>;

export interface ProgramOptions {
  env: Environment;
  cwd?: string;
  /** Text to send, or a file to read from. */
  stdin?: string | Buffer | { file: string };
  /** A file that takes the output in place of the result. */
  stdout?: { file: string };
  /** This much of the output's start is dropped, and does not count towards `maxBytes`. */
  skipBytes?: number;
  /** Past this much output the program is ended and the result is `truncated`. */
  maxBytes?: number;
  signal?: AbortSignal;
}

export interface ProgramResult {
  /** Null when a signal ended it. */
  exitCode: number | null;
  stdout: Buffer;
  stderr: string;
  truncated: boolean;
}

const STDERR_CHARS = 8_000;

/** Runs a program to its end, as a child of this very process. */
export async function spawnProgram(program: string, args: string[], options: ProgramOptions): Promise<ProgramResult> {
  const { env, cwd, stdin, stdout, signal, maxBytes = Number.POSITIVE_INFINITY } = options;
  const opened: number[] = [];
  const open = ({ file }: { file: string }, flags: string): number => {
    opened.push(openSync(file, flags));
    return opened.at(-1) as number;
  };
  let child: ChildProcess;
  try {
    const input =
      stdin === undefined ? 'ignore' : typeof stdin === 'object' && 'file' in stdin ? open(stdin, 'r') : 'pipe';
    const output = stdout ? open(stdout, 'w') : 'pipe';
    // In a session of its own, it is not hit by the terminal's Ctrl-C and cannot prompt there.
    child = spawn(program, args, { env, cwd, signal, detached: true, stdio: [input, output, 'pipe'] });
  } finally {
    for (const descriptor of opened) closeSync(descriptor);
  }
  // Node signals only the program itself. What that has started, such as a shell's git, would run on.
  const endGroup = (): void => signalGroup(child.pid, 'SIGTERM');
  signal?.addEventListener('abort', endGroup);
  return new Promise<ProgramResult>((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    let toSkip = options.skipBytes ?? 0;
    let stderr = '';
    child.stdout?.on('data', (output: Buffer) => {
      const chunk = output.subarray(toSkip);
      toSkip -= output.length - chunk.length;
      if (bytes > maxBytes || chunk.length === 0) return;
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > maxBytes) child.kill('SIGKILL');
    });
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      stderr = (stderr + text).slice(-STDERR_CHARS);
    });
    // A program that fails early stops reading; its exit code tells the story.
    child.stdin?.on('error', (error: NodeJS.ErrnoException) => {
      if (!['EPIPE', 'ECONNRESET'].includes(error.code ?? '')) reject(error);
    });
    child.stdin?.end(stdin);
    child.on('error', reject);
    child.on('close', (exitCode) => {
      resolve({
        exitCode,
        stdout: Buffer.concat(chunks, Math.min(bytes, maxBytes)),
        stderr,
        truncated: bytes > maxBytes,
      });
    });
  }).finally(() => signal?.removeEventListener('abort', endGroup));
}

export function signalGroup(pid: number | undefined, signal: NodeJS.Signals): void {
  if (pid === undefined) return;
  try {
    process.kill(-pid, signal);
  } catch (error) {
    // The group is empty already, or holds only what this user may not signal.
    if (!['ESRCH', 'EPERM'].includes(systemCode(error) ?? '')) throw error;
  }
}
