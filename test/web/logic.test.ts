import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SIGN_IN_MINUTES, SignInCodes } from '../../server/access/sign-in.ts';
import { BOX, layOut } from '../../web/charts/graph-layout.ts';
import { MOST, partAround } from '../../web/charts/graph-part.ts';
import { editLines } from '../../web/data/diff-lines.ts';
import { TeamLog } from '../../web/data/team-log.ts';
import { LONGEST_REST_MS, WorkClock } from '../../web/data/work-clock.ts';
import { edgesThroughBoxes, pointsOn } from './geometry.ts';

test('a sign-in code works once, and not after its time', () => {
  const codes = new SignInCodes();
  const [used, late] = [codes.issue(0), codes.issue(0)];
  codes.spend(used, SIGN_IN_MINUTES * 60_000 - 1);
  expect(() => codes.spend(used, 1)).toThrow('no longer works');
  expect(() => codes.spend(late, SIGN_IN_MINUTES * 60_000)).toThrow('no longer works');
});

test('the lines of an edit give back both of its sides', () => {
  const lines = fc.array(fc.constantFrom('a', 'b', 'c'), { maxLength: 6 });
  const property = fc.property(lines, lines, (before, after) => {
    const shown = editLines(before.join('\n'), after.join('\r\n'));
    const without = (other) => shown.filter(({ kind }) => kind !== other).map(({ text }) => text);
    expect([without('added'), without('removed')]).toEqual([before, after]);
  });
  fc.assert(property, { seed: 1 });
});

test('live text grows while an agent runs, and gives way to its stored turn', () => {
  const log = new TeamLog();
  const liveAfter = (type, data) => {
    log.add({ type, data, agent: 'ann', at: new Date().toISOString(), seq: log.seq + 1 });
    return log.members.get('ann').liveText;
  };
  liveAfter('agent.created', { name: 'ann', status: 'running' });
  const frames = [
    [{ text: 'Hel', offset: 0 }, 'Hel'],
    [{ text: 'lo', offset: 3 }, 'Hello'],
    [{ text: 'all', offset: 7 }, '…all'],
    [{ text: '', offset: 10, earlier: 'Hello, all' }, 'Hello, all'],
    [{ text: '', offset: 10, earlier: 'o, all' }, '…o, all'],
    [{ text: 'Again', offset: 0 }, 'Again'],
  ];
  for (const [data, text] of frames) expect(liveAfter('agent.delta', data)).toBe(text);
  expect(liveAfter('agent.turn', { text: 'Hello' })).toBe('');
  liveAfter('agent.status', { status: 'idle' });
  expect(liveAfter('agent.delta', { text: 'late', offset: 0 })).toBe('');
});

test("a night's rest is cut short, and an hour's work is not", () => {
  const [clock, hour] = [new WorkClock(), 3_600_000];
  for (const [hours, isRunning] of [
    [1, true],
    [2, false],
    [10, true],
    [11, false],
  ]) {
    clock.tick(hours * hour);
    clock.isRunning = isRunning;
  }
  const elapsed = [1, 2, 10, 11, 99].map((hours) => clock.elapsed(hours * hour));
  expect(elapsed).toEqual([0, hour, hour + LONGEST_REST_MS, 2 * hour + LONGEST_REST_MS, 2 * (hour + LONGEST_REST_MS)]);
});

test('in the graph, tasks stand apart and right of their blockers, and no edge passes through one', () => {
  const picks = fc.array(fc.array(fc.nat(), { maxLength: 4 }), { minLength: 1, maxLength: 20, size: 'max' });
  const property = fc.property(picks, (lists) => {
    const shape = lists.map((list, id) => [`${id}`, id === 0 ? [] : [...new Set(list.map((pick) => `${pick % id}`))]]);
    const drawing = layOut(shape);
    const { corners, edges, width, height } = drawing;
    expect(edgesThroughBoxes(drawing)).toEqual([]);
    expect(edges.map(({ from, to }) => [from, to]).sort()).toEqual(
      shape.flatMap(([id, blockers]) => blockers.map((blocker) => [blocker, id])).sort(),
    );
    for (const { from, to, path } of edges) {
      const [start, end, points] = [corners.get(from), corners.get(to), pointsOn(path)];
      expect(points[0]).toEqual({ x: start.x + BOX.width, y: start.y + BOX.height / 2 });
      expect(points.at(-1)).toEqual({ x: end.x, y: end.y + BOX.height / 2 });
      expect(start.x + BOX.width).toBeLessThan(end.x);
      expect(points.filter(({ x, y }) => x < 0 || x > width || y < 0 || y > height)).toEqual([]);
    }
    const boxes = [...corners.values()];
    const overlaps = (a, b) => a !== b && Math.abs(a.x - b.x) < BOX.width && Math.abs(a.y - b.y) < BOX.height;
    expect(boxes.filter((a) => boxes.some((b) => overlaps(a, b)))).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });

  const corners = new Map([0, 1, 2].map((id) => [`${id}`, { x: id * 300, y: 0 }]));
  expect(edgesThroughBoxes({ corners, edges: [{ from: '0', to: '2', path: 'M200 23L600 23' }] })).toHaveLength(1);
});

test('of a large or dense graph, the part around one task is drawn, with all its edges', () => {
  const graph = (count, blockersOf) => Array.from({ length: count }, (_, id) => [`${id}`, blockersOf(id).map(String)]);
  const chain = graph(1_000, (id) => (id === 0 ? [] : [id - 1]));
  const part = partAround(chain, '500');
  expect(part).toEqual([['400', []], ...chain.slice(401, 400 + MOST.nodes)]);
  expect(partAround(chain.slice(0, 50), '7')).toEqual(chain.slice(0, 50));

  const dense = partAround(
    graph(100, (id) => [...Array(id).keys()]),
    '99',
  );
  expect(dense.length).toBeLessThan(25);
  expect(dense.at(-1)).toEqual(['99', dense.slice(0, -1).map(([id]) => id)]);
});
