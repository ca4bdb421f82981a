import { type ReactNode, useId } from 'react';
import type { Task } from '../../client/index.ts';
import { clip } from '../../schema/basics/text.ts';
import { layOut } from '../charts/layers.ts';
import { inWords } from '../format.ts';
import { Link, teamPath } from '../router.tsx';
import { toneOf } from '../ui/status.tsx';
import { useTeam } from './scope.tsx';

const BOX = { width: 210, height: 46 };
const PITCH = { x: BOX.width + 56, y: BOX.height + 12 };

export function TaskGraph({ tasks, selected }: { tasks: Task[]; selected?: string }): ReactNode {
  const { team } = useTeam();
  const arrow = useId();
  const corners = new Map(
    [...layOut(tasks)].map(([id, { column, row }]) => [id, { x: 2 + column * PITCH.x, y: 2 + row * PITCH.y }]),
  );
  const edgesInto = ({ id, blockedBy }: Task): { key: string; path: string }[] =>
    blockedBy.flatMap((blocker) => {
      const [from, to] = [corners.get(blocker), corners.get(id)];
      if (!from || !to) return [];
      const [y1, y2, bend] = [from.y + BOX.height / 2, to.y + BOX.height / 2, to.x - 28];
      const path = `M${from.x + BOX.width} ${y1}H${to.x - 56}C${bend} ${y1} ${bend} ${y2} ${to.x - 2} ${y2}`;
      return [{ key: `${blocker} ${id}`, path }];
    });
  const extent = (axis: 'x' | 'y'): number => Math.max(...[...corners.values()].map((corner) => corner[axis])) + 2;
  return (
    <div className="graph">
      <svg width={extent('x') + BOX.width} height={extent('y') + BOX.height} aria-label="Which task blocks which">
        <marker id={arrow} viewBox="0 0 6 6" refX="6" refY="3" markerWidth="5" markerHeight="5" orient="auto">
          <path className="arrow" d="M0 0L6 3L0 6z" />
        </marker>
        {tasks.flatMap(edgesInto).map(({ key, path }) => (
          <path key={key} className="edge" d={path} markerEnd={`url(#${arrow})`} />
        ))}
        {tasks.map((task) => (
          <Link key={task.id} to={teamPath(team.name, 'tasks', task.id)} isCurrent={task.id === selected}>
            <g className={toneOf(task)} transform={`translate(${corners.get(task.id)?.x} ${corners.get(task.id)?.y})`}>
              <title>{task.subject}</title>
              <rect {...BOX} rx={6} />
              <svg width={BOX.width - 8} height={BOX.height} role="presentation">
                <text x={11} y={19} className="name">
                  {clip(`#${task.id} ${task.subject}`, 29)}
                </text>
                <text x={11} y={36}>
                  {[inWords(task.status), task.owner].filter(Boolean).join(' · ')}
                </text>
              </svg>
            </g>
          </Link>
        ))}
      </svg>
    </div>
  );
}
