import { afterAll, afterEach, beforeAll, expect, onTestFinished } from 'vitest';
import { Deployment } from './deployment.ts';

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

/** A deployment for this one test, with no process started yet. */
export function ownMuster(options) {
  const muster = new Deployment();
  onTestFinished(async () => {
    await muster.close();
    expect(muster.model.faults).toEqual([]);
  });
  return muster.prepare(options);
}
