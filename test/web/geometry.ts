import { BOX } from '../../web/charts/graph-layout.ts';

const STEPS = 40;

/** Points along an SVG path of absolute M, L and C commands. */
export function pointsOn(path) {
  const points = [];
  for (const [, command, text] of path.matchAll(/([A-Za-df-z])([^A-Za-df-z]*)/g)) {
    if (!'MLC'.includes(command)) throw new Error(`Cannot follow ${command} in ${path}`);
    const controls = [...text.matchAll(/(\S+) (\S+)/g)].map(([, x, y]) => ({ x: Number(x), y: Number(y) }));
    const curve = [points.at(-1), ...controls];
    if (command !== 'M') for (let step = 1; step < STEPS; step++) points.push(onCurve(curve, step / STEPS));
    points.push(controls.at(-1));
  }
  return points;
}

function onCurve(controls, share) {
  if (controls.length === 1) return controls[0];
  const between = (a, b) => ({ x: a.x + (b.x - a.x) * share, y: a.y + (b.y - a.y) * share });
  return onCurve(
    controls.slice(1).map((next, position) => between(controls[position], next)),
    share,
  );
}

/** The edges that come within 2 px of a box that is not one of their ends. */
export function edgesThroughBoxes({ corners, edges }) {
  const touches = ({ x, y }, box) =>
    x > box.x - 2 && x < box.x + BOX.width + 2 && y > box.y - 2 && y < box.y + BOX.height + 2;
  return edges.filter(({ from, to, path }) => {
    const points = pointsOn(path);
    return [...corners].some(([id, box]) => id !== from && id !== to && points.some((point) => touches(point, box)));
  });
}
