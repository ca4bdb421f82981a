import { type PointerEvent, type ReactNode, useState } from 'react';
import { duration } from '../format.ts';
import { linear, type Scale, timeTicks, useWidth, valueTicks } from './scale.ts';

/** `at` is the time since the start, in milliseconds. */
export type Point = [at: number, value: number];

export interface Series {
  name: string;
  points: Point[];
}

interface LineChartProps {
  label: string;
  series: Series[];
  format(value: number): string;
  /** The axis reaches at least this far. */
  reach?: number;
  limit?: { name: string; value: number };
}

const HEIGHT = 190;
const MARGIN = { left: 56, right: 20, top: 16, bottom: 24 };

/** One point for each pixel across, however many there are. */
function pathOf(points: Point[], x: Scale, y: Scale): string {
  const byPixel = new Map(points.map(([at, value]) => [Math.round(x(at)), y(value)]));
  return `M${[...byPixel].join('L')}`;
}

export function LineChart({ label, series, format, reach = 0, limit }: LineChartProps): ReactNode {
  const [measured, width] = useWidth();
  const [pointedAt, setPointedAt] = useState<number | null>(null);
  const all = series.flatMap(({ points }) => points);
  const span = all.reduce((latest, [at]) => Math.max(latest, at), 1_000);
  const highest = all.reduce((most, [, value]) => Math.max(most, value), reach);
  // A limit that is far off would flatten the lines.
  const isNear = limit !== undefined && limit.value <= 4 * highest;
  const ticks = valueTicks(isNear ? Math.max(highest, limit.value) : highest);
  const [right, bottom] = [width - MARGIN.right, HEIGHT - MARGIN.bottom];
  const x = linear(0, span, MARGIN.left, right);
  const y = linear(0, ticks.at(-1) ?? 1, bottom, MARGIN.top);
  const point = ({ clientX, currentTarget }: PointerEvent): void => {
    const at = linear(MARGIN.left, right, 0, span)(clientX - currentTarget.getBoundingClientRect().left);
    setPointedAt(Math.min(Math.max(at, 0), span));
  };
  return (
    <figure ref={measured} className="chart">
      <svg
        role="img"
        aria-label={label}
        height={HEIGHT}
        onPointerMove={point}
        onPointerLeave={() => setPointedAt(null)}
      >
        {ticks.map((value) => (
          <g key={value}>
            <path className="grid" d={`M${MARGIN.left} ${y(value)}H${right}`} />
            <text x={MARGIN.left - 8} y={y(value) + 4} textAnchor="end">
              {format(value)}
            </text>
          </g>
        ))}
        {timeTicks(span, right - MARGIN.left).map((at) => (
          <text key={at} x={x(at)} y={HEIGHT - 6} textAnchor="middle">
            {duration(at)}
          </text>
        ))}
        {isNear && (
          <g className="limit">
            <path d={`M${MARGIN.left} ${y(limit.value)}H${right}`} />
            <text x={right} y={y(limit.value) - 5} textAnchor="end">
              {limit.name} {format(limit.value)}
            </text>
          </g>
        )}
        {series.map(({ name, points }, position) => (
          <g key={name} className={`series-${position}`}>
            <path className="line" d={pathOf(points, x, y)} />
            {points.slice(-1).map(([at, value]) => (
              <circle key={at} className="tip" cx={x(at)} cy={y(value)} r={3} />
            ))}
          </g>
        ))}
        {pointedAt !== null && <path className="pointer" d={`M${x(pointedAt)} ${MARGIN.top}V${bottom}`} />}
      </svg>
      <figcaption className="legend">
        {series.map(({ name, points }, position) => {
          const value = points.findLast(([at]) => at <= (pointedAt ?? span))?.[1];
          return (
            <span key={name} className={`series-${position}`}>
              {name} <b>{value === undefined ? '–' : format(value)}</b>
            </span>
          );
        })}
      </figcaption>
    </figure>
  );
}
