import { type ReactNode, useEffect, useId, useMemo, useRef, useState } from 'react';
import type { Task } from '../../client/index.ts';
import { clip } from '../../schema/basics/text.ts';
import { BOX, layOut, type Shape } from '../charts/graph-layout.ts';
import { partAround } from '../charts/graph-part.ts';
import { inWords } from '../format.ts';
import { Link, teamPath } from '../router.tsx';
import { withoutMiddle } from '../ui/long-name.tsx';
import { Panel } from '../ui/panel.tsx';
import { Empty } from '../ui/states.tsx';
import { toneOf } from '../ui/status.tsx';
import { useTeam } from './scope.tsx';

const SETTLE_MS = 300;

/** It follows `value` once that has stopped changing, so that a burst of new tasks costs one layout. */
function useSettled(value: string): string {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

/** `tasks` has the most urgent first. Those that have no edge are left out. */
export function TaskGraph({ tasks, selected }: { tasks: Task[]; selected?: string }): ReactNode {
  const { log } = useTeam();
  const blockersOf = ({ blockedBy }: Task): string[] => blockedBy.filter((id) => log.tasks.has(id));
  const blockers = new Set(tasks.flatMap(blockersOf));
  const isLinked = (task: Task | undefined): task is Task =>
    task !== undefined && (blockers.has(task.id) || blockersOf(task).length > 0);
  const shape: Shape = [...log.tasks.values()].filter(isLinked).map((task) => [task.id, blockersOf(task)]);
  // It stays, or the part that is drawn would shift whenever a task ends.
  const [urgent] = useState(tasks.find(isLinked)?.id);
  const wanted = [selected, urgent].find((id) => isLinked(log.tasks.get(id ?? ''))) ?? shape[0]?.[0];

  // As text, a shape is equal to the last one for as long as no task or edge comes or goes.
  const settled = useSettled(JSON.stringify({ whole: shape, centre: wanted }));
  const { part, centre, count, total } = useMemo(() => {
    const { whole, centre }: { whole: Shape; centre?: string } = JSON.parse(settled);
    const around = partAround(whole, centre);
    return { part: JSON.stringify(around), centre, count: around.length, total: whole.length };
  }, [settled]);
  const note = `The ${count} nearest to #${centre}, of ${total}. Open a task to see those around it.`;
  return (
    <Panel title="Dependencies" aside={count < total && <small>{note}</small>}>
      {count === 0 ? (
        <Empty title="No task waits for another" />
      ) : (
        <Drawing shape={part} centre={centre} selected={selected} />
      )}
    </Panel>
  );
}

function Drawing({ shape, centre, selected }: { shape: string; centre?: string; selected?: string }): ReactNode {
  const { team, log } = useTeam();
  const arrow = useId();
  const { width, height, corners, edges } = useMemo(() => layOut(JSON.parse(shape)), [shape]);
  const [pointed, setPointed] = useState<string>();
  const [focused, setFocused] = useState<string>();
  const noticed = [pointed, focused].find((id) => corners.has(id ?? ''));
  const marked = noticed ?? selected;
  const own = edges.filter(({ from, to }) => from === marked || to === marked);
  const near = new Set(own.flatMap(({ from, to }) => [from, to]));

  const frame = useRef<HTMLDivElement>(null);
  // Not after every layout, which would take the reader's place away.
  useEffect(() => {
    const [corner, view] = [corners.get(centre ?? ''), frame.current];
    if (!corner || !view) return;
    view.scrollTo(corner.x - (view.clientWidth - BOX.width) / 2, corner.y - (view.clientHeight - BOX.height) / 2);
  }, [centre]);

  return (
    <div ref={frame} className={noticed ? 'graph tracing' : 'graph'}>
      <svg width={width} height={height} aria-label="Which task blocks which">
        {['arrow', 'arrow own'].map((className, isOwn) => (
          <marker
            key={className}
            id={`${arrow}${isOwn}`}
            viewBox="0 0 6 6"
            refX="6"
            refY="3"
            markerUnits="userSpaceOnUse"
            markerWidth="7"
            markerHeight="7"
          >
            <path className={className} d="M0 0L6 3L0 6z" />
          </marker>
        ))}
        <g className="edges" markerEnd={`url(#${arrow}0)`}>
          {edges.map(({ from, to, path }) => (
            <path key={`${from} ${to}`} className="edge" d={path} />
          ))}
        </g>
        {own.map(({ from, to, path }) => (
          <path key={`${from} ${to}`} className="edge own" d={path} markerEnd={`url(#${arrow}1)`} />
        ))}
        {[...corners].map(([id, { x, y }]) => {
          const task = log.tasks.get(id);
          return (
            task && (
              // biome-ignore lint/a11y/noStaticElementInteractions: the events are those of the link inside.
              <g
                key={id}
                className={`node ${toneOf(task)}${near.has(id) ? ' near' : ''}`}
                transform={`translate(${x} ${y})`}
                onPointerEnter={() => setPointed(id)}
                onPointerLeave={() => setPointed(undefined)}
                onFocus={({ target }) => setFocused(target.matches(':focus-visible') ? id : undefined)}
                onBlur={() => setFocused(undefined)}
              >
                <Link to={teamPath(team.name, 'tasks', id)} isCurrent={id === selected}>
                  <TaskBox task={task} />
                </Link>
              </g>
            )
          );
        })}
      </svg>
    </div>
  );
}

function TaskBox({ task }: { task: Task }): ReactNode {
  return (
    <>
      <title>{`#${task.id} ${task.subject}`}</title>
      <rect {...BOX} rx={6} />
      <svg width={BOX.width - 8} height={BOX.height} role="presentation">
        <text x={11} y={19} className="name">
          {clip(`#${task.id} ${task.subject}`, 28)}
        </text>
        <text x={11} y={36}>
          {[task.reverted ? 'reverted' : inWords(task.status), withoutMiddle(task.owner ?? '', 16)]
            .filter(Boolean)
            .join(' · ')}
        </text>
      </svg>
    </>
  );
}
