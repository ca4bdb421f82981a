import { LIMITS } from '../../schema/basics/limits.ts';
import { firstLine } from '../../schema/basics/text.ts';
import type { DaemonClient } from '../connection/daemon-client.ts';
import { note, printable, styled } from '../terminal/output.ts';

/** Says which timer a team waits for. Even `--print` does, since the run would otherwise seem to hang. */
export async function explainTimer(daemon: DaemonClient, team: string, signal: AbortSignal): Promise<void> {
  const { data } = await daemon.call('listMailSchedules', { team, query: { limit: LIMITS.pageSize }, signal });
  const [next] = data.toSorted((a, b) => (a.nextAt ?? '').localeCompare(b.nextAt ?? ''));
  if (!next) return;
  const lines = [
    `Waiting until ${next.nextAt}, to wake ${next.to}: ${firstLine(next.description ?? next.prompt, 100)}`,
  ];
  const recurring = data.find(({ at }) => at === null);
  if (recurring) {
    const end = recurring.endsAt ? `until ${recurring.endsAt}` : 'with no end';
    lines.push(
      `Schedule ${recurring.id} recurs ("${recurring.cron}") ${end}, and the team cannot complete before it is gone. Ctrl-C pauses the team.`,
    );
  }
  note(styled('yellow', printable(lines.join('\n'))));
}
