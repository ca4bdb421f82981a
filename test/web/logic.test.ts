import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SIGN_IN_MINUTES, SignInCodes } from '../../server/access/sign-in.ts';
import { layOut } from '../../web/charts/layers.ts';
import { editLines } from '../../web/data/diff-lines.ts';
import { TeamLog } from '../../web/data/team-log.ts';
import { LONGEST_REST_MS, WorkClock } from '../../web/data/work-clock.ts';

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

test('in the graph, each task has a place of its own, right of its blockers', () => {
  const property = fc.property(fc.array(fc.array(fc.nat(30), { maxLength: 3 }), { maxLength: 25 }), (edges) => {
    const tasks = edges.map((others, id) => ({ id: `${id}`, blockedBy: others.filter((n) => n > id).map(String) }));
    const places = layOut(tasks);
    expect(new Set([...places.values()].map(JSON.stringify)).size).toBe(tasks.length);
    for (const { id, blockedBy } of tasks)
      for (const blocker of blockedBy) expect(places.get(blocker)?.column ?? -1).toBeLessThan(places.get(id).column);
  });
  fc.assert(property, { seed: 1 });
});
