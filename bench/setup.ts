// What `setup` costs on a real project, against one plain install of it.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { basename, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { parse } from 'jsonc-parser';
import { DEFAULT_SETTINGS } from '../schema/teams/team-settings.ts';
import { barrier, type Figure, range, timeOf } from './figures.ts';
import type { Rig } from './rig.ts';

const run = promisify(execFile);

export interface Project {
  path: string;
  setup: string;
}

export const THIS_PROJECT: Project = { path: resolve('.'), setup: 'npm ci --ignore-scripts' };

export function projectAt(path: string): Project {
  const { setup } = parse(readFileSync(join(path, '.muster.json'), 'utf8')) as { setup?: string };
  if (!setup) throw new Error(`The .muster.json in ${path} has no setup.`);
  return { path: resolve(path), setup };
}

/** The variables that lead package managers to this machine's registries. */
export const REGISTRY_ENV = Object.fromEntries(
  Object.entries(process.env).flatMap(([name, value = '']) =>
    /^(npm_config_registry|PIP_.*|UV_.*|.*_CA_(CERTS|BUNDLE)|SSL_CERT_.*|(https?|no)_proxy)$/i.test(name)
      ? [[name, value]]
      : [],
  ),
);

export async function setupCosts(rig: Rig, project: Project): Promise<Figure[]> {
  const plain = await plainInstall(rig, project);
  const six = await tasks(rig, project, { atOnce: 5, afterwards: 1 });
  const secondTeamMs = await untilFirstCommand(rig, six);
  const three = await tasks(rig, project, { atOnce: 3, afterwards: 0 });
  const thirty = await tasks(rig, project, { atOnce: 30, afterwards: 0 });
  const figures: [string, number, string][] = [
    ['one plain install', plain.ms / 1_000, 's'],
    ['its disk', plain.kilobytes / 1_024, 'MB'],
    ['six tasks, time', six.ms / plain.ms, 'installs'],
    ['disk with five at work', six.kilobytes / plain.kilobytes, 'installs'],
    ['a further agent, until its first command has run', six.lastAgentMs / plain.ms, 'installs'],
    ['a second team, the same', secondTeamMs / plain.ms, 'installs'],
    ["thirty tasks against three, setup's time", thirty.setupMs / three.setupMs, 'times'],
    ['the same, runs of setup', thirty.setupRuns / three.setupRuns, 'times'],
    ['the same, disk', thirty.kilobytes / three.kilobytes, 'times'],
  ];
  return figures.map(([name, value, unit]) => ({ name: `${basename(project.path)}: ${name}`, value, unit }));
}

async function cloneOf(rig: Rig, { path }: Project): Promise<string> {
  const repo = mkdtempSync(join(rig.dir, 'project-'));
  await run('git', ['clone', '--quiet', path, repo]);
  return repo;
}

/** Files that vanish meanwhile make `du` complain, and count the rest. */
async function kilobytesIn(cwd: string, paths: string): Promise<number> {
  const { stdout } = await run('sh', ['-c', `du -skc --exclude=.git ${paths} 2>/dev/null | tail -1`], { cwd });
  return Number.parseInt(stdout, 10);
}

async function plainInstall(rig: Rig, project: Project): Promise<{ ms: number; kilobytes: number }> {
  const [cwd, home] = [await cloneOf(rig, project), mkdtempSync(join(rig.dir, 'home-'))];
  const env = { ...REGISTRY_ENV, PATH: process.env.PATH, HOME: home };
  const ms = await timeOf(() => run('bash', ['-c', project.setup], { cwd, env, maxBuffer: 2 ** 28 }));
  return { ms, kilobytes: await kilobytesIn(rig.dir, `${basename(cwd)} ${basename(home)}`) };
}

interface TeamRun {
  repo: string;
  setup: string;
  ms: number;
  kilobytes: number;
  setupMs: number;
  setupRuns: number;
  lastAgentMs: number;
}

/** On a new clone, which shares nothing with earlier ones. The disk is measured when as many as may run have run a command. */
async function tasks(
  rig: Rig,
  project: Project,
  { atOnce, afterwards }: { atOnce: number; afterwards: number },
): Promise<TeamRun> {
  const workersDisk = (): Promise<number> => kilobytesIn(rig.dir, 'data-*/work data-*/prepared');
  const [repo, before] = [await cloneOf(rig, project), await workersDisk()];
  const measured = { kilobytes: 0, setupMs: 0, setupRuns: 0, lastAgentMs: 0 };
  // Each run of `setup` keeps a connection to this open.
  const clock = createServer(async (socket) => {
    measured.setupRuns += 1;
    const ms = await timeOf(() => once(socket.resume(), 'close'));
    measured.setupMs += ms;
  });
  await once(clock.listen(0, '127.0.0.1'), 'listening');
  const setup = `exec 9<>/dev/tcp/127.0.0.1/${(clock.address() as AddressInfo).port}; ${project.setup}`;

  let measuring: Promise<number> | undefined;
  const allAtWork = barrier(Math.min(atOnce, DEFAULT_SETTINGS.maxAgents), () => {
    measuring ??= timeOf(async () => {
      measured.kilobytes = (await workersDisk()) - before;
    });
  });
  const prompt = rig.endpoint.script(async ({ step, agent, overheadMs }) => {
    if (step === 0) return [{ name: 'Bash', input: { command: `echo ${agent} > task-${agent}.txt` } }];
    measured.lastAgentMs = overheadMs ?? 0;
    await allAtWork();
    await measuring;
    return 'Done.';
  });
  const ms = await timeOf(async () => {
    const team = await rig.team({ repo, setup, verify: 'true' });
    const first = range(atOnce).map((place) => `${place + 1}`);
    for (const place of range(atOnce + afterwards)) {
      const body = { subject: `Task ${place}`, description: prompt(place), agentType: 'general-purpose' };
      await rig.client.call('createTask', { team, body: { ...body, blockedBy: place < atOnce ? [] : first } });
    }
    await rig.completes(team);
  });
  clock.close();
  return { ...measured, repo, setup, ms: ms - ((await measuring) ?? 0) };
}

async function untilFirstCommand(rig: Rig, { repo, setup }: TeamRun): Promise<number> {
  let ranAt = 0;
  const prompt = rig.endpoint.script(({ step, arrivedAt }) => {
    ranAt = arrivedAt;
    return step === 0 ? [{ name: 'Bash', input: { command: 'true' } }] : 'Done.';
  });
  const startedAt = performance.now();
  await rig.completes(await rig.team({ repo, setup, verify: 'true', prompt: prompt() }));
  return ranAt - startedAt;
}
