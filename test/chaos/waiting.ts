import { setTimeout as sleep } from 'node:timers/promises';

/** Far beyond any recovery, even on a busy machine. It only ends a wait that would last for ever. */
export const PATIENCE_MS = 90_000;

/** The first truthy answer. A broken system sends no events, so this asks again and again. */
export async function until(what, ask, patienceMs = PATIENCE_MS) {
  for (const deadline = Date.now() + patienceMs; Date.now() < deadline; await sleep(25)) {
    const answer = await ask();
    if (answer) return answer;
  }
  throw new Error(`Waited ${patienceMs / 1000} s in vain for ${typeof what === 'function' ? what() : what}`);
}
