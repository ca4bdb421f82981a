// What a step costs. These run on Muster and on a peer alike.
import type { Contender } from './contender.ts';
import type { Call } from './endpoint.ts';
import { barrier, type Figure, median, range } from './figures.ts';
import type { Use } from './processes.ts';
import { fileAt } from './repository.ts';

const STEPS = 50;
const CROWD = { agents: 50, reads: 20 };

type Step = (contender: Contender, step: number) => Call;

export const read: Step = (contender, step) => ({
  name: 'Read',
  input: { file_path: contender.pathOf(fileAt(step % 500)) },
});
const write: Step = (contender, step) => ({
  name: 'Write',
  input: { file_path: contender.pathOf(`src/new${step}.js`), content: `export const step = ${step};\n` },
});
const bash: Step = (_, step) => ({ name: 'Bash', input: { command: `echo ${step}` } });
const writingBash: Step = (_, step) => ({ name: 'Bash', input: { command: `echo ${step} > out${step}.txt` } });

async function overheads(contender: Contender, steps: number, callOf: Step): Promise<number[]> {
  const samples: number[] = [];
  const prompt = contender.endpoint.script(({ step, overheadMs }) => {
    if (overheadMs !== null) samples.push(overheadMs);
    return step < steps ? [callOf(contender, step)] : 'Done.';
  });
  await contender.run(prompt());
  if (samples.length !== steps) throw new Error(`The lead took ${samples.length} of ${steps} steps`);
  return samples;
}

async function medianStep(contender: Contender, name: string, callOf: Step): Promise<Figure> {
  return { name, value: median(await overheads(contender, STEPS, callOf)), unit: 'ms' };
}

export async function stepOverheads(contender: Contender): Promise<Figure[]> {
  return [
    await medianStep(contender, 'Read step', read),
    await medianStep(contender, 'Write step', write),
    ...(await commandOverheads(contender)),
  ];
}

export async function commandOverheads(contender: Contender, remark = ''): Promise<Figure[]> {
  return [
    await medianStep(contender, `Bash step${remark}`, bash),
    await medianStep(contender, `Bash step that writes a file${remark}`, writingBash),
  ];
}

export async function longRun(contender: Contender): Promise<Figure[]> {
  // A cold daemon would flatter the ratio.
  await overheads(contender, 200, read);
  const samples = await overheads(contender, 500, read);
  const [early, late] = [median(samples.slice(0, STEPS)), median(samples.slice(-STEPS))];
  return [
    { name: 'Read steps 451-500', value: late, unit: 'ms' },
    { name: 'Read steps 451-500, against 1-50', value: late / early, unit: 'times' },
  ];
}

/** The lead alone, then all of its subagents at their first request, then all of them at their last. */
export async function crowd(contender: Contender): Promise<Figure[]> {
  const uses: Use[] = [];
  const measure = (): void => void uses.push(contender.use());
  const [started, finished] = [barrier(CROWD.agents, measure), barrier(CROWD.agents, measure)];
  const helper = contender.endpoint.script(async ({ step }) => {
    if (step === 0) await started();
    if (step < CROWD.reads) return [read(contender, step)];
    await finished();
    return 'Read.';
  });
  const lead = contender.endpoint.script(({ step }) => {
    if (step > 0) return 'Done.';
    measure();
    return range(CROWD.agents).map((agent) => ({
      name: 'Agent',
      input: {
        description: 'Read some files',
        prompt: helper(agent),
        subagent_type: 'Explore',
        run_in_background: false,
      },
    }));
  });
  await contender.run(lead());
  const [alone, first, last] = uses;
  if (!alone || !first || !last) throw new Error('The subagents did not all run');
  return [
    {
      name: 'CPU a step, 50 Explore agents at once',
      value: (last.cpuMs - first.cpuMs) / (CROWD.agents * CROWD.reads),
      unit: 'ms',
    },
    {
      name: 'Memory for each further one',
      value: (last.rssBytes - alone.rssBytes) / CROWD.agents / 1e6,
      unit: 'MB',
    },
  ];
}
