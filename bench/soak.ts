// Teams that work, land and are deleted, one after another on four lanes, while what Muster holds is sampled.
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Figure, median, range } from './figures.ts';
import { openFilesOf } from './processes.ts';
import type { Rig } from './rig.ts';
import { read } from './steps.ts';

const SAMPLES = 120;

export async function soak(rig: Rig, minutes: number): Promise<Figure[]> {
  const helper = rig.endpoint.script(({ step }) => (step < 3 ? [read(rig, step)] : 'Read.'));
  const lead = rig.endpoint.script(({ step, agent }) => {
    const calls = [
      { name: 'Agent', input: { description: 'Look', prompt: helper(agent), subagent_type: 'Explore' } },
      { name: 'Write', input: { file_path: 'notes.txt', content: agent } },
      { name: 'Bash', input: { command: 'wc -c notes.txt > size.txt' } },
    ];
    return step < calls.length ? calls.slice(step, step + 1) : 'Done.';
  });
  let [isOver, teams] = [false, 0];
  const lanes = range(4).map(async (lane) => {
    for (; !isOver; teams += 1) {
      const team = await rig.team({ repo: rig.repo, prompt: lead(lane), verify: 'test -s size.txt' });
      await rig.completes(team);
      await rig.client.call('deleteTeam', { team });
    }
  });

  const samples: number[][] = [];
  for (const _ of range(SAMPLES)) {
    await Promise.race([sleep((minutes * 60_000) / SAMPLES), ...lanes]);
    const { rssBytes, processes } = rig.use();
    samples.push([rssBytes / 1e6, openFilesOf(rig.pids), processes, dataMegabytes(rig)]);
  }
  isOver = true;
  await Promise.all(lanes);
  const units = { memory: 'MB', 'open files and connections': '', processes: '', 'data directories': 'MB' };
  const quarter = (place: number, column: number): number =>
    median(samples.slice((place * SAMPLES) / 4, ((place + 1) * SAMPLES) / 4).map((sample) => sample[column] ?? 0));
  return [
    { name: `Soak: teams in ${minutes} minutes`, value: teams, unit: '' },
    ...Object.entries(units).flatMap(([what, unit], column) =>
      range(4).map((place) => ({ name: `Soak: ${what}, quarter ${place + 1}`, value: quarter(place, column), unit })),
    ),
  ];
}

/** `du` fails when a file goes while it looks, and still prints the total. */
function dataMegabytes({ dir }: Rig): number {
  const output = execFileSync('sh', ['-c', 'du -smc data-* 2>/dev/null | tail -n 1'], { cwd: dir, encoding: 'utf8' });
  return Number.parseInt(output, 10);
}
