// How costs grow with the number of tasks, events and files. Each is measured at two sizes, ten times apart.
import { type Figure, median, medianTimeOf, range } from './figures.ts';
import { makeRepository } from './repository.ts';
import type { Rig } from './rig.ts';
import { inParallel } from './scale.ts';
import { read } from './steps.ts';

const count = (size: number): string => size.toLocaleString('en');

async function atTwoSizes(size: number, measure: (size: number) => Promise<Record<string, number>>): Promise<Figure[]> {
  // A cold process would flatter the ratio.
  await measure(size / 10);
  const [small, large] = [await measure(size / 10), await measure(size)];
  return Object.entries(large).flatMap(([what, value]) => {
    const name = what.replace('#', count(size));
    return [
      { name, value, unit: 'ms' },
      { name: `${name}, against ${count(size / 10)}`, value: value / (small[what] ?? Number.NaN), unit: 'times' },
    ];
  });
}

export function manyTasks(rig: Rig): Promise<Figure[]> {
  const { client } = rig;
  return atTwoSizes(10_000, async (size) => {
    const team = await rig.team();
    const owners = range(100).map((n) => `owner${n}`);
    for (const name of owners) await client.call('createAgent', { team, body: { name, external: true } });
    await inParallel(size, (n) => client.call('createTask', { team, body: { subject: `Task ${n}` } }));
    const query = { cursor: String(size / 2), limit: 100 };
    return {
      'Listing 100 of # tasks': await medianTimeOf(100, () => client.call('listTasks', { team, query })),
      'Claiming among # tasks': await medianTimeOf(100, () =>
        client.call('claimTask', { team, body: { owner: owners.pop() ?? '' } }),
      ),
    };
  });
}

export async function manyEvents(rig: Rig): Promise<Figure[]> {
  const { client } = rig;
  const team = await rig.team();
  await inParallel(500, (n) => client.call('createAgent', { team, body: { name: `member${n}`, external: true } }));
  return atTwoSizes(1_000_000, async (size) => {
    while ((await client.call('getTeam', { team })).lastSeq < size)
      await client.call('sendMessage', { team, body: { to: '*', content: 'News' } });
    const after = size / 2;
    const resume = async (): Promise<void> => {
      for await (const frame of client.stream(team, { after })) if ('seq' in frame && frame.seq === after + 100) return;
    };
    return { 'Resuming a stream in # events': await medianTimeOf(30, resume) };
  });
}

/**
 * A worktree is made at an agent's first call, so that step's overhead is the worktree's cost. The agents are teammates,
 * which keep theirs: deleting one would overlap with making the next.
 */
export function manyFiles(rig: Rig): Promise<Figure[]> {
  return atTwoSizes(50_000, async (size) => {
    const samples: number[] = [];
    const prompt = rig.endpoint.script(({ step, agent, overheadMs }) => {
      if (overheadMs !== null) samples.push(overheadMs);
      if (step === 0) return [read(rig, 0)];
      return step <= 10 ? [{ name: 'Bash', input: { command: `echo ${step} > out${agent}.txt` } }] : 'Done.';
    });
    const repo = makeRepository(rig.dir, size, 20);
    const startedAt = performance.now();
    const team = await rig.team({ repo });
    const makingMs = performance.now() - startedAt;
    const agents: number[][] = [];
    for (const n of range(4)) {
      await rig.client.call('createAgent', { team, body: { name: `member${n}`, prompt: prompt(n) } });
      await rig.completes(team);
      agents.push(samples.splice(0));
    }
    const [first = 0, ...further] = agents.map(([firstStep = 0]) => firstStep);
    return {
      'A team and its first worktree, # files': makingMs + first,
      'A further worktree, # files': median(further),
      'A Bash step with its checkpoint, # files': median(agents.flatMap((steps) => steps.slice(1))),
    };
  });
}
