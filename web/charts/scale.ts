import { type RefCallback, useCallback, useState } from 'react';

export type Scale = (value: number) => number;

/** Rounded to a tenth of a pixel, which keeps paths short. */
export const linear =
  (from: number, to: number, start: number, end: number): Scale =>
  (value) =>
    Math.round((start + ((value - from) / (to - from || 1)) * (end - start)) * 10) / 10;

const multiples = (step: number, count: number): number[] => Array.from({ length: count + 1 }, (_, at) => at * step);

/** Round values from zero to `most` or just past it. */
export function valueTicks(most: number): number[] {
  const rough = (most || 1) / 4;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = ([1, 2, 2.5, 5].find((factor) => factor * unit >= rough) ?? 10) * unit;
  return multiples(step, Math.ceil((most || 1) / step));
}

const STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1_800, 3_600, 7_200, 21_600, 43_200];
const DAY_MS = 86_400_000;

/** Round offsets from zero up to `spanMs`, far enough apart for their labels to fit in `width`. */
export function timeTicks(spanMs: number, width: number): number[] {
  const rough = spanMs / Math.max(1, width / 80);
  const step =
    STEPS_S.map((seconds) => seconds * 1_000).find((ms) => ms >= rough) ?? Math.ceil(rough / DAY_MS) * DAY_MS;
  return multiples(step, Math.floor(spanMs / step));
}

/** Charts are drawn at their real size, so that their text is not stretched. */
export function useWidth(): [measured: RefCallback<HTMLElement>, width: number] {
  const [width, setWidth] = useState(600);
  const measured = useCallback((element: HTMLElement) => {
    setWidth(element.clientWidth);
    const observer = new ResizeObserver(() => setWidth(element.clientWidth));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return [measured, width];
}
