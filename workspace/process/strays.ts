// Without a sandbox, a program's descendants can leave its process group and so outlive it. To find them all the same,
// the program is given a unique limit on file locks. Linux ignores that limit, passes it on to every descendant however
// it detaches, lets none raise it, and shows it in /proc.

import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';

/** Its input closes when Muster is done with the program, or dies. It looks again, since a process may just have forked. */
const WATCHER = `
read -r
for round in 1 2 3 4 5; do
  found=$(grep -ls "^Max file locks .* $1 " /proc/[0-9]*/limits | cut -d/ -f3)
  [ -n "$found" ] || break
  kill -KILL $found
done`;

/** Has `run` run `command`, and ends every process that it has left behind. */
export async function endingStrays<T>(command: string, run: (command: string) => Promise<T>): Promise<T> {
  if (process.platform !== 'linux') return run(command);
  const mark = String(randomInt(2 ** 40, 2 ** 47));
  const watcher = spawn('bash', ['--norc', '-c', WATCHER, 'bash', mark], {
    env: { PATH: process.env.PATH },
    cwd: '/',
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  await once(watcher, 'spawn');
  const exited = once(watcher, 'exit');
  try {
    return await run(`ulimit -x ${mark}\n${command}`);
  } finally {
    watcher.stdin.destroy();
    await exited;
  }
}
