import { getEventListeners } from 'node:events';
import { expect, test } from 'vitest';
import { abortWithAny, withAnySignal } from '../../workspace/async/any-signal.ts';

const listenersOn = ({ signal }) => getEventListeners(signal, 'abort').length;

test("a linked signal aborts with a source's reason, and leaves nothing on its sources", async () => {
  const [lasting, stopper] = [new AbortController(), new AbortController()];
  const sources = [lasting.signal, stopper.signal];
  const finished = await withAnySignal(sources, async (signal) => signal);
  const [over, open] = [new AbortController(), new AbortController()];
  abortWithAny(over, sources);
  over.abort();
  expect(listenersOn(lasting)).toBe(0);

  abortWithAny(open, sources);
  const stopped = withAnySignal(sources, async (signal) => {
    stopper.abort(new Error('Stopped'));
    signal.throwIfAborted();
  });
  await expect(stopped).rejects.toThrow('Stopped');
  expect([finished.aborted, open.signal.reason]).toEqual([false, stopper.signal.reason]);

  expect(await withAnySignal(sources, async ({ reason }) => reason)).toBe(stopper.signal.reason);
  expect(abortWithAny(new AbortController(), sources).reason).toBe(stopper.signal.reason);
  expect(listenersOn(lasting)).toBe(0);
});
