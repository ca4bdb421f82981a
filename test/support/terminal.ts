import { spawnSync } from 'node:child_process';
import { createWriteStream } from 'node:fs';
import { BIN, Child } from './deployment.ts';

export const HAS_TERMINAL = spawnSync('script', ['--version']).status === 0;

/** Runs a `muster` command in a pseudo-terminal, by util-linux's `script`. All that it shows is in `stdout`. */
export function inTerminal(muster, args, env = {}) {
  const command = ['exec', ...[process.execPath, BIN, ...args].map((word) => `'${word}'`)].join(' ');
  const keyboard = muster.path('keyboard');
  spawnSync('mkfifo', [keyboard]);
  const child = new Child('sh', ['-c', 'exec script -qec "$0" /dev/null < "$1"', command, keyboard], {
    env: { ...muster.env, ...env },
  });
  muster.children.push(child);
  const keys = createWriteStream(keyboard);
  muster.onClose(() => keys.destroy());
  return Object.assign(child, { type: (text) => keys.write(text) });
}
