// The entry point of the small process that starts programs for the daemon. See `useLauncher`.
import { type ProgramOptions, type ProgramResult, spawnProgram } from './spawn.ts';

export type LaunchRequest =
  | { id: number; program: string; args: string[]; options: Omit<ProgramOptions, 'signal'> }
  | { id: number; abort: true };

export type LaunchAnswer = { id: number } & ({ result: ProgramResult } | { error: { message: string; code?: string } });

const running = new Map<number, AbortController>();

async function launch(request: LaunchRequest): Promise<void> {
  const { id } = request;
  if ('abort' in request) return running.get(id)?.abort();
  const stopper = new AbortController();
  running.set(id, stopper);
  const answer: LaunchAnswer = await spawnProgram(request.program, request.args, {
    ...request.options,
    signal: stopper.signal,
  }).then(
    (result) => ({ id, result }),
    ({ message, code }: NodeJS.ErrnoException) => ({ id, error: { message, code } }),
  );
  running.delete(id);
  if (process.connected) process.send?.(answer);
}

process.on('message', launch);
// Git tidies its lock files when it is asked to end.
process.on('disconnect', () => {
  for (const stopper of running.values()) stopper.abort();
});
// A signal to the daemon's group starts its drain, which still needs git. This process ends when the daemon has.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => undefined);
