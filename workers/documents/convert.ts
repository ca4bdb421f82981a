import { fork } from 'node:child_process';
import { once } from 'node:events';
import pLimit from 'p-limit';
import { invalid } from '../../schema/basics/errors.ts';
import type { Conversions, Job, Outcome } from './converter.ts';

export const CONVERSION_LIMITS = { ms: 30_000, megabytes: 1_024 };

/** Bounds the cores and the memory that all conversions of a worker take together. */
const processes = pLimit(2);

export interface ConvertOptions {
  signal: AbortSignal;
  /** How the sentence begins that tells the model of a failure. */
  failure: string;
  limits?: typeof CONVERSION_LIMITS;
}

/**
 * Parses a document that anyone may have written, in a process of its own. However long that takes or however much
 * it inflates, the worker's heartbeat goes on, and no parser's code or memory stays behind.
 */
export async function convert<Name extends keyof Conversions>(
  name: Name,
  input: Parameters<Conversions[Name]>[0],
  { signal, failure, limits = CONVERSION_LIMITS }: ConvertOptions,
): Promise<string> {
  const outcome = await processes(() => runApart({ name, input, ...limits }, signal));
  if ('problem' in outcome) throw invalid(`${failure}: ${outcome.problem}`);
  return outcome.text;
}

async function runApart(job: Job, signal: AbortSignal): Promise<Outcome> {
  signal.throwIfAborted();
  const child = fork(new URL('converter.js', import.meta.url), {
    env: {},
    execArgv: [],
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  try {
    const answered = once(child, 'message', { signal }).then(([outcome]): Outcome => outcome);
    const died = once(child, 'close').then(([code, cause]) => ({ problem: `its parser died (${cause ?? code}).` }));
    child.once('spawn', () => child.send(job, (error) => error && child.kill('SIGKILL')));
    return await Promise.race([answered, died]);
  } catch (error) {
    signal.throwIfAborted();
    throw error;
  } finally {
    child.kill('SIGKILL');
  }
}
