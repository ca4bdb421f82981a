// A layout holds up the page, and its time grows faster than the graph does. So a large graph is drawn in part.

import type { Shape } from './graph-layout.ts';

/** An edge takes a lane in each column that it reaches, and lanes are what a layout spends its time on. */
export const MOST = { nodes: 200, lanes: 1_600 };

function countLanes(shape: Shape): number {
  const blockers = new Map(shape);
  const columns = new Map<string, number>();
  const columnOf = (id: string): number => {
    const column = columns.get(id) ?? Math.max(-1, ...(blockers.get(id) ?? []).map(columnOf)) + 1;
    columns.set(id, column);
    return column;
  };
  const spans = shape.flatMap(([id, blockedBy]) => blockedBy.map((blocker) => columnOf(id) - columnOf(blocker)));
  return spans.reduce((sum, span) => sum + span, 0);
}

/** By the number of edges from `centre`, and then the parts that no edge joins to it. */
function nearestFirst(shape: Shape, centre: string | undefined, most: number): string[] {
  const neighbours = new Map(shape.map(([id, blockedBy]) => [id, [...blockedBy]]));
  for (const [id, blockedBy] of shape) for (const blocker of blockedBy) neighbours.get(blocker)?.push(id);
  const found = new Set<string>();
  for (const start of [centre ?? [], [...neighbours.keys()]].flat()) {
    if (found.has(start) || !neighbours.has(start)) continue;
    const reached = new Set([start]);
    for (const id of reached) {
      if (found.add(id).size === most) return [...found];
      for (const next of neighbours.get(id) ?? []) reached.add(next);
    }
  }
  return [...found];
}

/** As much of the graph around `centre` as is quick to lay out, with every edge between the nodes that it has. */
export function partAround(shape: Shape, centre: string | undefined): Shape {
  const nearest = nearestFirst(shape, centre, MOST.nodes);
  for (let count = nearest.length; ; count = Math.floor(count * 0.9)) {
    const kept = new Set(nearest.slice(0, count));
    const part: Shape = shape
      .filter(([id]) => kept.has(id))
      .map(([id, blockedBy]) => [id, blockedBy.filter((blocker) => kept.has(blocker))]);
    if (countLanes(part) <= MOST.lanes) return part;
  }
}
