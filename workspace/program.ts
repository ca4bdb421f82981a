import { spawn } from 'node:child_process';
import { systemCode } from '../schema/errors.ts';

export type Environment = Record<string, string | undefined>;

export interface ProgramOptions {
  env: Environment;
  cwd?: string;
  /** Text to send, or a file descriptor to read from. */
  stdin?: string | Buffer | number;
  /** A file descriptor that takes the output in place of the result. */
  stdout?: number;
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

/** Runs one of Muster's own helpers, such as git or ripgrep, to its end. Agents' commands go through `runCommand`. */
export function runProgram(program: string, args: string[], options: ProgramOptions): Promise<ProgramResult> {
  const { env, cwd, stdin, signal, maxBytes = Number.POSITIVE_INFINITY } = options;
  return new Promise((resolve, reject) => {
    const input = stdin === undefined ? 'ignore' : typeof stdin === 'number' ? stdin : 'pipe';
    // In a session of its own, it is not hit by the terminal's Ctrl-C and cannot prompt there.
    const child = spawn(program, args, {
      env,
      cwd,
      signal,
      detached: true,
      stdio: [input, options.stdout ?? 'pipe', 'pipe'],
    });
    const chunks: Buffer[] = [];
    let bytes = 0;
    let stderr = '';
    child.stdout?.on('data', (chunk: Buffer) => {
      if (bytes > maxBytes) return;
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > maxBytes) child.kill('SIGKILL');
    });
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      stderr = (stderr + text).slice(-STDERR_CHARS);
    });
    // A program that fails early stops reading; its exit code tells the story.
    child.stdin?.on('error', (error) => {
      if (!['EPIPE', 'ECONNRESET'].includes(systemCode(error) ?? '')) reject(error);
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
  });
}
