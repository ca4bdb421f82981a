import { randomBytes } from 'node:crypto';
import type { Check } from '../../schema/teams/check.ts';
import { splitByLimits } from '../../schema/teams/settings-limits.ts';
import type { CreateTeam } from '../../schema/teams/team-settings.ts';
import type { DaemonClient } from '../connection/daemon-client.ts';
import { warnOfBeyond } from '../settings-file/describe.ts';

/**
 * Runs the check of the base that every team starts with, in a team that has no agents, makes no branch and is then
 * deleted. The verdict outlives it, so the first real team has it at once.
 */
export async function tryChecks(daemon: DaemonClient, settings: CreateTeam, signal: AbortSignal): Promise<Check> {
  const name = `init-${randomBytes(4).toString('hex')}`;
  const description = 'A trial by "muster init". If that has ended, this team can be deleted.';
  const { allowedHosts = [], ...others } = settings;
  const { within, beyond } = splitByLimits({ allowedHosts }, (await daemon.call('getAccess', {})).limits);
  warnOfBeyond('Left out of the trial', beyond);
  const body = { ...others, ...within, name, description, branchAtStart: false, useSettingsFile: false };
  await daemon.call('createTeam', { body });
  try {
    return await baseCheckOf(daemon, name, signal);
  } finally {
    await daemon.call('deleteTeam', { team: name, query: { force: 'true' } });
  }
}

async function baseCheckOf(daemon: DaemonClient, team: string, signal: AbortSignal): Promise<Check> {
  for await (const frame of daemon.stream(team, { after: 0, signal })) {
    if (frame.type !== 'team.base_checked') continue;
    const { outcome, reused, checkId } = frame.data;
    if (outcome === 'passed' || !reused) return daemon.call('getCheck', { team, check: checkId });
    // This failure is an earlier trial's, and the user may have mended their machine since.
    await daemon.call('resumeTeam', { team });
  }
  signal.throwIfAborted();
  throw new Error(`The team ${team} was deleted before its trial ended.`);
}
