import { type ReactNode, useId, useState } from 'react';
import type { Message } from '../../client/index.ts';
import { firstLine } from '../../schema/basics/text.ts';
import { linear, type Scale, timeTicks, useWidth } from '../charts/scale.ts';
import { USER } from '../data/members.ts';
import { useNow } from '../data/now.ts';
import type { Period } from '../data/team-log.ts';
import { LONGEST_REST_MS } from '../data/work-clock.ts';
import { duration, inWords } from '../format.ts';
import { Link, teamPath } from '../router.tsx';
import { useSome } from '../ui/limits.tsx';
import { withoutMiddle } from '../ui/long-name.tsx';
import { Panel } from '../ui/panel.tsx';
import { Empty } from '../ui/states.tsx';
import { type Tone, toneOf } from '../ui/status.tsx';
import { useTeam } from './scope.tsx';

const MARGIN = { left: 130, right: 16, top: 22 };
/** The latest so many of each are drawn. More would be one blot. */
const MARKS = 200;
const RANGES = { All: Number.POSITIVE_INFINITY, '1 hour': 3_600_000, '10 minutes': 600_000, '1 minute': 60_000 };

export function TimelineView(): ReactNode {
  const [range, setRange] = useState(RANGES.All);
  const ranges = Object.entries(RANGES).map(([title, ms]) => (
    <button key={title} type="button" aria-pressed={range === ms} onClick={() => setRange(ms)}>
      {title}
    </button>
  ));
  return (
    <Panel title="Timeline" aside={<div className="segments">{ranges}</div>}>
      <Timeline lanes={60} laneHeight={36} rangeMs={range} />
    </Panel>
  );
}

/** One path for each tone, with periods that touch joined, so that a lane costs the same however long it is. */
function barsOf(periods: Period[], x: Scale, from: number, to: number): [Tone, string][] {
  const bars = new Map<Tone, [start: number, end: number][]>();
  for (const [position, period] of periods.entries()) {
    const until = periods[position + 1]?.at ?? to;
    if (until < from || !['queued', 'running', 'waiting'].includes(period.status)) continue;
    const [tone, start] = [toneOf(period), x(Math.max(period.at, from))];
    const [row, end] = [bars.get(tone) ?? [], Math.max(x(until), start + 2)];
    const last = row.at(-1);
    if (last && start <= last[1]) last[1] = end;
    else bars.set(tone, row).get(tone)?.push([start, end]);
  }
  return [...bars].map(([tone, row]) => [tone, row.map(([start, end]) => `M${start} 0H${end}`).join('')]);
}

interface TimelineProps {
  lanes: number;
  laneHeight: number;
  rangeMs?: number;
}

export function Timeline({ lanes, laneHeight, rangeMs = RANGES.All }: TimelineProps): ReactNode {
  const { team, log } = useTeam();
  const [measured, width] = useWidth();
  const arrow = useId();
  const isUnderWay = team.status === 'running' || team.status === 'waiting';
  const now = useNow(1_000, isUnderWay);
  const mail = [...log.mail.values()];
  const hasUserMail = mail.some(({ from, to }) => from === USER || to === USER);
  const members = log.tree().flatMap(({ member }) => (member.name !== USER || hasUserMail ? [member] : []));
  const [shown, more] = useSome(members, lanes);
  if (members.length === 0) return <Empty title="Nothing to draw yet">Each agent gets a lane once it joins.</Empty>;

  const timeOf = (at: string | null): number => log.clock.elapsed(Date.parse(at ?? ''));
  const end = Math.max(log.clock.elapsed(Math.max(log.lastAt, isUnderWay ? now : 0)), 1_000);
  const start = Math.max(0, end - rangeMs);
  const right = width - MARGIN.right;
  const x = linear(start, end, MARGIN.left, right);
  const levels = new Map(shown.map(({ name }, lane) => [name, MARGIN.top + (lane + 0.5) * laneHeight]));
  const height = MARGIN.top + shown.length * laneHeight;
  const thickness = Math.round(laneHeight * 0.42);
  const letters = mail.filter(
    ({ from, to, createdAt }) => levels.has(from) && levels.has(to) && timeOf(createdAt) >= start,
  );
  const landings = [...log.merges.values()].filter(
    ({ agent, finishedAt }) => levels.has(agent) && timeOf(finishedAt) >= start,
  );
  const cuts = log.clock.cuts
    .map((cut) => ({ ...cut, at: log.clock.elapsed(cut.until) - LONGEST_REST_MS / 2 }))
    .filter(({ at }) => at >= start);
  const curveOf = ({ from, to, createdAt, deliveredAt }: Message): string => {
    const [sent, read] = [x(timeOf(createdAt)), x(timeOf(deliveredAt ?? createdAt))];
    const [y1 = 0, y2 = 0] = [levels.get(from), levels.get(to)];
    const [middle, edge] = [(y1 + y2) / 2, y2 - (Math.sign(y2 - y1) * thickness) / 2];
    return `M${sent} ${y1}C${sent} ${middle} ${read} ${middle} ${read} ${edge}`;
  };

  return (
    <>
      <figure ref={measured} className="chart timeline">
        <svg height={height} aria-label="When each agent ran and waited, and the mail between them">
          <marker id={arrow} viewBox="0 0 6 6" refX="6" refY="3" markerWidth="5" markerHeight="5" orient="auto">
            <path className="arrow" d="M0 0L6 3L0 6z" />
          </marker>
          {timeTicks(end - start, right - MARGIN.left).map((offset) => {
            // The whole run counts up from its start, and a part of it back from its end.
            const left = x(start === 0 ? offset : end - offset);
            return (
              <g key={offset}>
                <path className="grid" d={`M${left} ${MARGIN.top - 4}V${height}`} />
                <text x={left} y={12} textAnchor="middle">
                  {`${start === 0 || offset === 0 ? '' : '−'}${duration(offset)}`}
                </text>
              </g>
            );
          })}
          {shown.map(({ name, periods, status }) => (
            <g key={name} className="lane" transform={`translate(0 ${levels.get(name)})`}>
              <Link to={teamPath(team.name, 'agents', name)}>
                <text y={4} className={status === 'failed' ? 'name failed' : 'name'}>
                  {withoutMiddle(name, 18)}
                </text>
              </Link>
              <path className="grid" d={`M${x(Math.max(periods[0]?.at ?? start, start))} 0H${right}`} />
              {barsOf(periods, x, start, end).map(([tone, path]) => (
                <path key={tone} className={`bar ${tone}`} d={path} strokeWidth={thickness} />
              ))}
            </g>
          ))}
          {cuts.slice(-MARKS).map(({ until, restMs, at }) => (
            <path key={until} className="cut" d={`M${x(at)} ${MARGIN.top}V${height}`}>
              <title>{`A rest of ${duration(restMs)}, cut short`}</title>
            </path>
          ))}
          {letters.slice(-MARKS).map((message) => (
            <path key={message.id} className="letter" d={curveOf(message)} markerEnd={`url(#${arrow})`}>
              <title>{`${message.from} → ${message.to}: ${firstLine(message.summary ?? message.content, 200)}`}</title>
            </path>
          ))}
          {landings.slice(-MARKS).map((merge) => (
            <path
              key={merge.id}
              className={`landing ${toneOf(merge)}`}
              d={`M${x(timeOf(merge.finishedAt))} ${levels.get(merge.agent)}m0-7l7 7-7 7-7-7z`}
            >
              <title>{`${inWords(merge.status)}: ${merge.subject}`}</title>
            </path>
          ))}
        </svg>
        <figcaption className="legend">
          <span className="active">running</span>
          <span className="held">waiting</span>
          <span className="attention">needs an answer</span>
          <span className="quiet">queued</span>
          <span className="good diamond">landed</span>
          <span className="bad diamond">sent back</span>
          <span className="stroke">{letters.length > MARKS ? `the latest ${MARKS} messages` : 'mail'}</span>
          {cuts.length > 0 && <span className="dashes">a long rest, cut short</span>}
        </figcaption>
      </figure>
      {more}
    </>
  );
}
