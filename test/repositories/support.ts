import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { bubblewrapWorks } from '../sandbox/support.ts';
import { git } from '../support/git.ts';

/** For `describe.each`: without the sandbox, and with it where there is one. */
export const SANDBOXES = ['off', ...(bubblewrapWorks('the tests of repositories in the sandbox') ? ['required'] : [])];

export async function finished(muster, fields) {
  const team = await muster.team(fields);
  return Object.assign(team, { view: await team.rests() });
}

export function clone(muster, from, ...flags) {
  const dir = muster.path('clone');
  git(muster.dir, 'clone', '--quiet', ...flags, `file://${from}`, dir);
  return dir;
}

/** What the lead's command at a step printed. */
export const printed = (team, step = 0) => team.results('team-lead', step)[0].text.trim();

export const refusal = async (muster, body) => (await muster.request('POST', '/v1/teams', body)).body;

/** A scripted reply that first deletes all that the worker has on its disk. */
export const loseWorktrees = (muster, reply) => () => {
  rmSync(muster.worker.dataDir ?? join(muster.dataDir, 'work'), { recursive: true, maxRetries: 10 });
  return reply;
};
