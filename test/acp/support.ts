import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MODEL_KEY } from '../support/model.ts';

const AGENT = join(import.meta.dirname, 'scripted-agent.js');

/** The entry of a scripted agent. `args` are its flags. */
export function scriptedEntry({ model, dir }, { args = [], env, ...fields } = {}) {
  return {
    command: process.execPath,
    args: [AGENT, `--of=${dir}`, ...args],
    env: { MODEL_URL: model.url, MODEL_KEY, ...env },
    allowedHosts: [new URL(model.url).host],
    ...fields,
  };
}

/** For the processes that start from now on. An entry with no command of its own is the scripted agent. */
export function installAgents(muster, entries) {
  const whole = Object.entries(entries).map(([name, entry]) => [
    name,
    entry.command ? entry : scriptedEntry(muster, entry),
  ]);
  muster.env.MUSTER_ACP_AGENTS = `${muster.path('agents')}.json`;
  writeFileSync(muster.env.MUSTER_ACP_AGENTS, JSON.stringify(Object.fromEntries(whole)));
  return muster;
}

export const job = (team, agentType) => team.post('/tasks', { subject: 'Do the job', agentType });

const commandLines = () => execFileSync('ps', ['-Aww', '-o', 'args='], { encoding: 'utf8' }).split('\n');

/** The command lines of a deployment's scripted agents that are running. */
export const agentsIn = ({ dir }) =>
  commandLines().filter((line) => line.startsWith(`${process.execPath} ${AGENT} --of=${dir}`));

/** Shell code that never ends, and leaves a process in a session of its own. `running` counts the two. */
export function endlessCommand(muster) {
  const name = muster.path('endless');
  return {
    command: `setsid bash -c "exec -a ${name} sleep 900" & exec -a ${name} sleep 900`,
    running: () => commandLines().filter((line) => line.startsWith(`${name} `)).length,
  };
}
