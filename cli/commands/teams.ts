import type { Command } from '../command.ts';
import { type DaemonClient, withDaemon } from '../connection/daemon-client.ts';
import { fieldsOf, type ListedTeam } from '../team-list/fields.ts';
import { type Json, note, painterFor, printJson } from '../terminal/output.ts';

export function addTeamsCommand(program: Command): void {
  program
    .command('teams')
    .description('list the teams, with their status, cost, goal and pull request, and what each needs')
    .jsonOption()
    .examples('muster teams', `muster teams --json | jq -r '.[] | select(.status == "stalled").name'`)
    .action(async ({ json }: Json) => {
      if (!json && process.stdout.isTTY) return printList();
      const teams = await withDaemon(readTeams);
      if (json) printJson(teams);
      else for (const team of teams) console.log(fieldsOf(team).join('\t'));
    });
}

async function printList(): Promise<void> {
  const teams = await withDaemon((daemon) => daemon.list('listTeamSummaries', {}));
  if (teams.length === 0) return note('There are no teams. Start one with: muster run "GOAL"');
  const { drawTeamList } = await import('../team-list/draw.ts');
  const width = process.stdout.columns || Number.POSITIVE_INFINITY;
  console.log(drawTeamList(teams, width, painterFor(process.stdout)).join('\n'));
}

async function readTeams(daemon: DaemonClient): Promise<ListedTeam[]> {
  const teams = await daemon.list('listTeams', {});
  const summaries = new Map((await daemon.list('listTeamSummaries', {})).map((summary) => [summary.id, summary]));
  // A team with no summary has been deleted meanwhile.
  return teams.flatMap((team) => {
    const summary = summaries.get(team.id);
    return summary ? { ...team, state: summary.state, needs: summary.needs } : [];
  });
}
