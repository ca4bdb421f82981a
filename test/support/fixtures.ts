import { afterAll, afterEach, beforeAll, expect, onTestFinished } from 'vitest';
import { Deployment } from './deployment.ts';
import { noteLeftover } from './global-setup.ts';

/** One running Muster for all the tests of a file. Each test makes teams of its own. */
export function useMuster(options) {
  const muster = new Deployment();
  beforeAll(async () => {
    await (await muster.prepare(options)).start();
  });
  afterEach(() => expect(muster.takeFaults()).toEqual([]));
  afterAll(() => muster.close());
  return muster;
}

let shared = null;

/**
 * The same, at default settings, for a file that restarts no process and makes nothing but teams and tokens. The files that a
 * test worker runs share it, which spares each of them a start and a cold daemon.
 */
export function sharedMuster() {
  shared ??= new Deployment();
  const muster = shared;
  beforeAll(async () => {
    if (!muster.server) noteLeftover(await (await muster.prepare()).start());
  });
  afterEach(() => expect(muster.takeFaults()).toEqual([]));
  afterAll(() => muster.reset());
  return muster;
}

/** A deployment for this one test, with no process started yet. */
export function ownMuster(options) {
  const muster = new Deployment();
  onTestFinished(async () => {
    await muster.close();
    expect(muster.model.faults).toEqual([]);
  });
  return muster.prepare(options);
}
