// Many agents, clients and landings at once.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import WebSocket from 'ws';
import { barrier, type Figure, quantile, range, timeOf } from './figures.ts';
import type { Rig } from './rig.ts';
import { read } from './steps.ts';

export const inParallel = (count: number, work: (place: number) => Promise<unknown>): Promise<unknown[]> =>
  pLimit(8).map(range(count), work);

/** Each has taken a step and waits for mail. */
export async function waitingAgents(rig: Rig): Promise<Figure[]> {
  const [teams, agentsEach, idleMs] = [100, 100, 60_000];
  const prompt = rig.endpoint.script(() => 'Ready.');
  const addTeam = async (): Promise<void> => {
    const team = await rig.team();
    await inParallel(agentsEach, (n) =>
      rig.client.call('createAgent', { team, body: { name: `a${n}`, prompt: prompt() } }),
    );
    await rig.completes(team);
  };
  await addTeam();
  const before = rig.use();
  for (const _ of range(teams)) await addTeam();
  // Long enough for the embedded database's vacuum after all those writes.
  await sleep(65_000);
  const resting = rig.use();
  await sleep(idleMs);
  const after = rig.use();
  return [
    {
      name: 'Memory for each of 10,000 waiting agents',
      value: (after.rssBytes - before.rssBytes) / (teams * agentsEach) / 1e3,
      unit: 'KB',
    },
    { name: 'CPU while they wait', value: (100 * (after.cpuMs - resting.cpuMs)) / idleMs, unit: '% of a core' },
  ];
}

export async function mailLatency(rig: Rig): Promise<Figure[]> {
  const samples: number[] = [];
  let sentAt = 0;
  const prompt = rig.endpoint.script(({ step, arrivedAt }) => {
    if (step > 20) samples.push(arrivedAt - sentAt);
    return 'Noted.';
  });
  const team = await rig.team({ repo: rig.repo, prompt: prompt() });
  for (const number of range(220)) {
    await rig.completes(team);
    await sleep(20);
    sentAt = performance.now();
    await rig.client.call('sendMessage', { team, body: { to: 'team-lead', content: `Note ${number}` } });
  }
  await rig.completes(team);
  return [{ name: 'Mail to an idle agent until its request, p95', value: quantile(samples, 0.95), unit: 'ms' }];
}

/** From the sending of the request that makes the event, which is before its commit. */
export async function fanOut(rig: Rig): Promise<Figure[]> {
  const clients = 1_000;
  const team = await rig.team();
  await rig.client.call('createAgent', { team, body: { name: 'ann', external: true } });
  const { lastSeq } = await rig.client.call('getTeam', { team });
  const url = `${rig.client.url.replace('http', 'ws')}/v1/teams/${team}/stream?after=${lastSeq}`;
  const sockets: WebSocket[] = [];
  let arrive: () => unknown = () => undefined;
  await inParallel(clients, () => {
    const socket = new WebSocket(url, { headers: { authorization: `Bearer ${rig.token}` } });
    sockets.push(socket.on('message', (frame: Buffer) => frame.includes('"message.sent"') && arrive()));
    return once(socket, 'open');
  });
  const samples: number[] = [];
  for (const number of range(110)) {
    await sleep(50);
    const everyoneHasIt = new Promise<void>((resolve) => {
      arrive = barrier(clients, resolve);
    });
    const send = (): Promise<unknown> =>
      rig.client.call('sendMessage', { team, body: { to: 'ann', content: `Note ${number}` } });
    samples.push(await timeOf(() => Promise.all([send(), everyoneHasIt])));
  }
  for (const socket of sockets) socket.terminate();
  return [
    { name: 'An event until 1,000 WebSockets have it, p95', value: quantile(samples.slice(10), 0.95), unit: 'ms' },
  ];
}

/** They start over one answer's time, as agents whose answers differ in length soon spread out. */
export async function slowModel(rig: Rig): Promise<Figure[]> {
  const [teams, agentsEach, answerMs, steps] = [10, 50, 5_000, 8];
  const [overheads, latencies]: [number[], number[]] = [[], []];
  const allStarted = barrier(teams * agentsEach, () => undefined);
  const prompt = rig.endpoint.script(async ({ step, agent, overheadMs }) => {
    if (overheadMs !== null) overheads.push(overheadMs);
    if (step === 0) await allStarted();
    await sleep(step === 0 ? (answerMs * Number(agent)) / (teams * agentsEach) : answerMs);
    return step < steps ? [read(rig, step)] : 'Done.';
  });
  const names: string[] = [];
  for (const _ of range(teams)) names.push(await rig.team({ repo: rig.repo, maxAgents: agentsEach }));
  await inParallel(teams * agentsEach, (n) =>
    rig.client.call('createAgent', { team: names[n % teams] ?? '', body: { type: 'Explore', prompt: prompt(n) } }),
  );
  let isOver = false;
  const finished = Promise.all(names.map((name) => rig.completes(name))).finally(() => {
    isOver = true;
  });
  for (; !isOver; await sleep(50))
    if (overheads.length > 0) latencies.push(await timeOf(() => rig.client.call('getTeam', { team: names[0] ?? '' })));
  await finished;
  if (overheads.length !== teams * agentsEach * steps) throw new Error('Not all of the agents finished');
  return [
    { name: '500 Explore agents on a slow model: step overhead, p95', value: quantile(overheads, 0.95), unit: 'ms' },
    { name: '500 Explore agents on a slow model: an API request, p95', value: quantile(latencies, 0.95), unit: 'ms' },
  ];
}

export async function landings(rig: Rig): Promise<Figure[]> {
  const tasks = 20;
  let finishedAt = 0;
  const allWritten = barrier(tasks, () => {
    finishedAt = performance.now();
  });
  const prompt = rig.endpoint.script(async ({ step, agent }) => {
    if (step === 0) return [{ name: 'Write', input: { file_path: `task${agent}.txt`, content: agent } }];
    await allWritten();
    return 'Done.';
  });
  const team = await rig.team({ repo: rig.repo, verify: 'sleep 2', maxAgents: tasks });
  await inParallel(tasks, (n) =>
    rig.client.call('createTask', {
      team,
      body: { subject: `Task ${n}`, description: prompt(n), agentType: 'general-purpose' },
    }),
  );
  await rig.completes(team);
  return [{ name: '20 tasks land, with a verify of 2 s', value: (performance.now() - finishedAt) / 1e3, unit: 's' }];
}

export async function throughput(rig: Rig, remark: string): Promise<Figure[]> {
  const [teams, steps] = [16, 100];
  let startedAt = 0;
  const warm = barrier(teams, () => {
    startedAt = performance.now();
  });
  const prompt = rig.endpoint.script(async ({ step }) => {
    if (step === 10) await warm();
    return step < 10 + steps ? [read(rig, step)] : 'Done.';
  });
  await Promise.all(range(teams).map((n) => rig.run(prompt(n))));
  const value = (1e3 * teams * steps) / (performance.now() - startedAt);
  return [{ name: `Read steps of 16 teams${remark}`, value, unit: 'a second' }];
}
