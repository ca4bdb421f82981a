import { execFile } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { promisify } from 'node:util';
import { expect } from 'vitest';

/** A command that leaves a grandchild running. The process table shows it even from outside a sandbox. */
export function lingeringProcess() {
  const sleep = `sleep 600.${randomInt(1e9)}`;
  const isAlive = async () => {
    const { stdout } = await promisify(execFile)('ps', ['-A', '-o', 'args=']);
    return stdout.split('\n').some((line) => line.trim() === sleep);
  };
  const until = (alive) => expect.poll(isAlive, { timeout: 100_000, interval: 100 }).toBe(alive);
  return { command: `(${sleep}; true) & wait`, started: () => until(true), ended: () => until(false) };
}
