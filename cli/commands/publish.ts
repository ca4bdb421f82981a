import type { Team } from '../../schema/teams/team.ts';
import type { Command } from '../command.ts';
import { type DaemonClient, withDaemon } from '../connection/daemon-client.ts';
import { type Json, printable, printResult } from '../terminal/output.ts';
import { undelivered, whereTheWorkIs } from '../views/outcome.ts';

/** A team that has nothing that it may push reports no attempt. */
const PATIENCE_SECONDS = 60;

export function addPublishCommand(program: Command): void {
  program
    .command('publish <team>')
    .description("try again to put a team's branch in your repository, to push it, and to open its pull request")
    .jsonOption('print the team as JSON')
    .examples('muster publish nightly', 'muster set nightly --pr && muster publish nightly')
    .action(publish);
}

function publish(name: string, { json }: Json): Promise<void> {
  return withDaemon(async (daemon) => {
    const wasResting = (await daemon.call('getTeam', { team: name })).status !== 'running';
    const error = await attemptAfter(daemon, await daemon.call('publishTeam', { team: name }));
    // It rests again once its pull request has been looked at.
    const team = await daemon.call('getTeam', { team: name, query: { wait: wasResting ? PATIENCE_SECONDS : 0 } });
    const problem = error ?? lackOf(team);
    if (json || problem === null) printResult(json, team, printable(whereTheWorkIs(team)));
    if (problem !== null) throw new Error(problem);
  });
}

/** Why the next attempt failed, if it did. */
async function attemptAfter(daemon: DaemonClient, { name, lastSeq }: Team): Promise<string | null> {
  const signal = AbortSignal.timeout(PATIENCE_SECONDS * 1_000);
  for await (const frame of daemon.stream(name, { after: lastSeq, signal })) {
    if (frame.type === 'team.published') return frame.data.error;
    if (frame.type === 'team.status' && frame.data.status !== 'running') break;
  }
  return null;
}

function lackOf(team: Team): string | null {
  const { name, published, head, base, push, verify, verified, forgeError } = team;
  const lack = undelivered(team);
  const isHeldBack = verify !== null && !verified;
  if (lack) return `${lack} ${forgeError ?? (isHeldBack ? 'That waits until verify passes.' : '')}`.trim();
  if (published || push || head === base) return null;
  return `The work can reach this repository only by a push: muster set ${name} --push`;
}
