import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from '@dagrejs/dagre';

/** A graph without cycles: for each node, those that it waits for. Each of those is a node too. */
export type Shape = [id: string, blockedBy: string[]][];

export const BOX = { width: 212, height: 46 };

export interface Drawing {
  width: number;
  height: number;
  /** The top left of each box. */
  corners: Map<string, Point>;
  edges: { from: string; to: string; path: string }[];
}

/** Each node stands right of all that it waits for, and no edge touches a box but at its two ends. */
export function layOut(shape: Shape): Drawing {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  graph.setGraph({ rankdir: 'LR', ranksep: 72, nodesep: 12, edgesep: 6 });
  for (const [id] of shape) graph.setNode(id, { ...BOX });
  for (const [id, blockedBy] of shape) for (const blocker of blockedBy) graph.setEdge(blocker, id, {});
  layout(graph);

  const centreOf = (id: string): Point => ({ x: graph.node(id).x ?? 0, y: graph.node(id).y ?? 0 });
  const centres = shape.map(([id]) => ({ id, ...centreOf(id) }));
  const columns = new Set(centres.map(({ x }) => x));
  const routes = graph.edges().map((edge) => {
    const lanes = (graph.edge(edge).points ?? []).slice(1, -1).filter(({ x }) => columns.has(x));
    return { from: edge.v, to: edge.w, stops: [centreOf(edge.v), ...lanes, centreOf(edge.w)] };
  });

  // Dagre's own size leaves out a lane that runs above or below every box.
  const heights = [...centres, ...routes.flatMap(({ stops }) => stops)].map(({ y }) => y);
  const top = Math.min(...heights) - BOX.height / 2;
  return {
    width: Math.max(...columns) + BOX.width / 2,
    height: Math.max(...heights) + BOX.height / 2 - top,
    corners: new Map(centres.map(({ id, x, y }) => [id, { x: x - BOX.width / 2, y: y - BOX.height / 2 - top }])),
    edges: routes.map(({ stops, ...ends }) => ({
      ...ends,
      path: pathThrough(stops.map(({ x, y }) => ({ x, y: y - top }))),
    })),
  };
}

/**
 * Dagre keeps a lane free for an edge in each column that it crosses, but a line from one lane's middle to the next
 * would still cut corners of boxes. So an edge runs level through a column, and bends only between columns.
 */
function pathThrough(stops: Point[]): string {
  const half = BOX.width / 2;
  const steps = stops.map((to, position) => {
    const from = stops[position - 1];
    if (!from) return `M${to.x + half} ${to.y}`;
    const middle = (from.x + to.x) / 2;
    const bend = `C${middle} ${from.y} ${middle} ${to.y} ${to.x - half} ${to.y}`;
    return position === stops.length - 1 ? bend : `${bend}L${to.x + half} ${to.y}`;
  });
  return steps.join('');
}
