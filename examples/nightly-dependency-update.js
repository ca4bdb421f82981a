// Has a new team update an npm project's dependencies every night. Each leaves a tested branch in the repository,
// such as muster/update-dependencies-20270314-0300. Run it again to change the schedule.
//
//   export MUSTER_TOKEN=$(muster token)
//   node nightly-dependency-update.js /path/to/project [--now] [--cron "0 3 * * *"] [--timezone Europe/Berlin]
import { execSync } from 'node:child_process';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';

const { MUSTER_URL = 'http://127.0.0.1:7420', MUSTER_TOKEN } = process.env;
const NAME = 'update-dependencies';
const PROMPT = `Update this project's dependencies.
Take all patch and minor releases as one task. Make each major release a task of its own, and adapt the code to it.
Leave out an update that you cannot get through the tests. End with what you updated, and what you left out and why.`;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    cron: { type: 'string', default: '0 3 * * *' },
    timezone: { type: 'string', default: Intl.DateTimeFormat().resolvedOptions().timeZone },
    setup: { type: 'string', default: 'npm ci' },
    verify: { type: 'string', default: 'npm test' },
    registry: { type: 'string' },
    now: { type: 'boolean' },
  },
});

async function api(method, path, body) {
  const headers = { authorization: `Bearer ${MUSTER_TOKEN}` };
  const response = await fetch(`${MUSTER_URL}/v1${path}`, { method, headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error((await response.json()).detail);
  return response.status === 204 ? null : response.json();
}

const registry = options.registry ?? execSync('npm config get registry', { encoding: 'utf8' }).trim();
const team = {
  name: NAME,
  repo: resolve(positionals[0] ?? '.'),
  prompt: PROMPT,
  setup: options.setup,
  verify: options.verify,
  // The agents' commands reach the registry and nothing else. A team that needs a person's approval waits for it.
  allowedHosts: [new URL(registry).host],
};

// The new schedule comes first, so that a mistake in it leaves the old one standing.
const { data: earlier } = await api('GET', '/schedules?limit=1000');
const { id, nextAt } = await api('POST', '/schedules', { cron: options.cron, timezone: options.timezone, team });
for (const old of earlier) {
  if (old.team.name === NAME && old.team.repo === team.repo) await api('DELETE', `/schedules/${old.id}`);
}
console.log(`Schedule ${id} first runs at ${nextAt}.`);

if (options.now) {
  const { name } = await api('POST', '/teams', team);
  console.log(`Team ${name} has started.`);
}
