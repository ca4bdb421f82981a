// Run by scripts/record-release.js, with the release built in MUSTER_RELEASE_BUILD.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { Deployment } from '../support/deployment.ts';
import { startServices } from '../support/services.ts';
import { helpOfBuild, readCommands, readExports, readMcpTools, readVariables } from './interface.ts';
import { HOME, pack, RECORDED, takeHome } from './recordings.ts';
import { HOLD, playScenario } from './scenario.ts';

const build = process.env.MUSTER_RELEASE_BUILD;
const { version } = JSON.parse(readFileSync(join(build, 'package.json'), 'utf8'));
const folder = join(RECORDED, version);
const localPaths = [build, resolve(import.meta.dirname, '../..'), `${homedir()}/`, 'muster-test-'];

const save = (name, value) => writeFileSync(join(folder, name), `${JSON.stringify(value, null, 1)}\n`);
const keep = (name, ...entries) => pack(version, name, HOME, ['repo', 'expected.json', ...entries], localPaths);

async function withRelease(cluster, work) {
  const leaveHome = await takeHome();
  const muster = Object.assign(new Deployment(), { bin: join(build, 'bin/muster.js') });
  try {
    await work(await muster.prepare({ cluster, env: { MUSTER_DATA_DIR: join(HOME, 'data') } }));
    const faults = muster.takeFaults();
    if (faults.length > 0) throw new Error(faults.join('\n'));
  } finally {
    await muster.close();
    leaveHome();
  }
}

async function stopInMidWork(muster, stop) {
  const { scheduled } = await playScenario(muster);
  await stop();
  rmSync(HOLD);
  if (Date.now() >= Date.parse(scheduled.dueAt)) throw new Error('The schedule came due before the release stopped.');
}

/** A daemon that was stopped in good order, and an archive of it. */
async function recordEmbedded(muster) {
  await muster.start();
  save('openapi.json', await muster.ok('GET', '/openapi.json'));
  save('interface.json', {
    commands: await readCommands(helpOfBuild(build)),
    exports: await readExports(build),
    variables: readVariables(build),
    mcpTools: await readMcpTools(muster),
  });
  await stopInMidWork(muster, () => muster.server.kill('SIGTERM'));
  keep('embedded', 'data');
  const { code, stderr } = await muster.cli(['export', join(HOME, 'all.muster')]).exited;
  if (code !== 0) throw new Error(stderr);
  keep('archive', 'all.muster');
}

/** A cluster whose processes were killed, and left their leases and worktrees behind. */
async function recordCluster(muster) {
  const server = await muster.serve({ args: ['--no-worker'] });
  const worker = await muster.startWorker({ MUSTER_DATA_DIR: join(HOME, 'worker') });
  await stopInMidWork(muster, () => Promise.all([server.kill(), worker.kill()]));
  const flags = ['--no-owner', '--no-privileges', muster.env.MUSTER_DATABASE_URL];
  const dump = execFileSync('pg_dump', flags, { encoding: 'utf8', maxBuffer: 2 ** 28 });
  // Only the newest versions of psql know these two commands.
  writeFileSync(join(HOME, 'database.sql'), dump.replace(/^\\(un)?restrict .*\n/gm, ''));
  keep('cluster', 'database.sql', 'data', 'worker');
}

if (existsSync(folder)) throw new Error(`Release ${version} is recorded already, in ${folder}.`);
const services = await startServices();
mkdirSync(folder, { recursive: true });
try {
  pack(version, 'schema', build, ['schema'], localPaths);
  await withRelease(null, recordEmbedded);
  await withRelease(services, recordCluster);
  console.log(`Recorded release ${version} in ${folder}.`);
} catch (error) {
  rmSync(folder, { recursive: true });
  throw error;
} finally {
  await services.close();
}
