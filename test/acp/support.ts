import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MODEL_KEY } from '../support/model.ts';

const AGENT = join(import.meta.dirname, 'scripted-agent.js');

/** The entry of a scripted agent. `args` are its flags. */
export function scriptedEntry({ model }, { args = [], env, ...fields } = {}) {
  return {
    command: process.execPath,
    args: [AGENT, ...args],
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
