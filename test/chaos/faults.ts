// Each kind of fault: its `share` of the schedule, the part that it strikes, and how that part then heals.
// One that is `lethal` can cost agents their worker.
import { rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from './waiting.ts';

const restartAfter = (signal) => async (part, forMs) => {
  await part.child.kill(signal);
  await sleep(forMs);
  await part.start();
};

const pauseBriefly = async ({ child }, forMs) => {
  child.signal('SIGSTOP');
  await sleep(forMs);
  child.signal('SIGCONT');
};

const crashService = async ({ service }, forMs) => {
  await service.kill();
  await sleep(forMs);
  await service.start();
};

async function loseDisk(part) {
  await part.child.kill();
  await rm(part.dataDir, { recursive: true, force: true, maxRetries: 10 });
  await part.start();
}

/** It thaws once its lease has run out, and a rival has repeated a model call whose reply awaits it too. */
async function freezePastLease(part, forMs, rig) {
  const { child } = part;
  child.signal('SIGSTOP');
  const awaited = [...part.awaited];
  const isListed = async () => (await rig.registeredWorkers())?.some(({ pid }) => pid === child.process.pid);
  await until('a frozen worker to lose its lease', async () => (await isListed()) === false);

  part.needsRival = true;
  const hasNoRival = () => rig.parts.worker.every(({ needsRival }) => needsRival);
  const isOver = () => awaited.length === 0 || awaited.some(({ isOvertaken }) => isOvertaken) || hasNoRival();
  await until("a rival to take a frozen worker's agent", isOver);
  part.needsRival = false;
  await sleep(forMs);
  child.signal('SIGCONT');
  await until('a thawed worker to register again', isListed);
}

export const FAULTS = {
  embedded: [
    { name: 'kill -9 the daemon', share: 3, part: 'daemon', lethal: true, run: restartAfter('SIGKILL') },
    { name: 'SIGTERM the daemon', share: 1, part: 'daemon', run: restartAfter('SIGTERM') },
    {
      name: 'freeze the daemon past its lease',
      share: 1,
      part: 'daemon',
      run: (part, forMs, rig) => pauseBriefly(part, Number(rig.env.MUSTER_LEASE_MS) + forMs),
    },
  ],
  cluster: [
    { name: 'kill -9 a worker', share: 2, part: 'worker', lethal: true, run: restartAfter('SIGKILL') },
    { name: 'kill -9 a worker and delete its disk', share: 1, part: 'worker', lethal: true, run: loseDisk },
    { name: 'freeze a worker past its lease', share: 1, part: 'worker', lethal: true, run: freezePastLease },
    {
      name: 'freeze a worker in a model call',
      share: 2,
      part: 'worker',
      lethal: true,
      inModelCall: true,
      run: freezePastLease,
    },
    { name: 'SIGTERM a worker', share: 1, part: 'worker', run: restartAfter('SIGTERM') },
    { name: 'kill -9 the server', share: 1, part: 'server', run: restartAfter('SIGKILL') },
    { name: 'empty Redis', share: 2, part: 'redis', run: ({ service }) => service.flush() },
    { name: 'crash Redis', share: 1, part: 'redis', run: crashService },
    { name: 'crash Postgres', share: 1, part: 'postgres', lethal: true, run: crashService },
  ],
};
