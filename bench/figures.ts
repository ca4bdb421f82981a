export interface Figure {
  name: string;
  value: number;
  unit: string;
}

export function quantile(samples: number[], share: number): number {
  const value = samples.toSorted((a, b) => a - b)[Math.min(samples.length - 1, Math.floor(samples.length * share))];
  if (value === undefined) throw new Error('A measure took no samples');
  return value;
}

export const median = (samples: number[]): number => quantile(samples, 0.5);
export const range = (length: number): number[] => Array.from({ length }, (_, place) => place);

export async function timeOf(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

export async function medianTimeOf(times: number, work: () => Promise<unknown>): Promise<number> {
  const samples: number[] = [];
  for (const _ of range(times)) samples.push(await timeOf(work));
  return median(samples);
}

/** Lets no one through until `count` have come, and `onFull` has been told. */
export function barrier(count: number, onFull: () => void): () => Promise<void> {
  const waiting: (() => void)[] = [];
  return () =>
    new Promise((resolve) => {
      if (waiting.push(resolve) < count) return;
      onFull();
      for (const release of waiting) release();
    });
}
