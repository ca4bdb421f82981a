import type { Team } from '../../schema/teams/team.ts';
import type { Command } from '../command.ts';
import { withDaemon } from '../connection/daemon-client.ts';
import { dollars, duration } from '../terminal/format.ts';
import { type Json, note, oneLine, painterFor, printJson } from '../terminal/output.ts';

export function addTeamsCommand(program: Command): void {
  program
    .command('teams')
    .description('list the teams, with their status and cost')
    .jsonOption()
    .examples('muster teams', `muster teams --json | jq -r '.[] | select(.status == "stalled").name'`)
    .action(async ({ json }: Json) => {
      const teams = await withDaemon((daemon) => daemon.list('listTeams', {}));
      if (json) printJson(teams);
      else if (!process.stdout.isTTY) for (const team of teams) console.log(fieldsOf(team).join('\t'));
      else if (teams.length === 0) note('There are no teams. Start one with: muster run "GOAL"');
      else console.log((await tableOf(teams)).join('\n'));
    });
}

const remarkOn = ({ reason, description, repo }: Team): string => oneLine(reason ?? description ?? repo ?? '');

const fieldsOf = (team: Team): unknown[] => [team.name, team.status, team.costUsd, team.createdAt, remarkOn(team)];

async function tableOf(teams: Team[]): Promise<string[]> {
  const [{ lineOf }, { STATUS_STYLES }] = await Promise.all([
    import('../terminal/columns.ts'),
    import('../tree/draw.ts'),
  ]);
  const nameWidth = teams.reduce((most, { name }) => Math.max(most, name.length), 4);
  const [width, paint] = [process.stdout.columns || Number.POSITIVE_INFINITY, painterFor(process.stdout)];
  const figures = (cost: string, age: string): string => `${cost.padStart(9)}  ${age.padStart(7)}  `;
  const title = `${'TEAM'.padEnd(nameWidth)}  ${'STATUS'.padEnd(9)}${figures('COST', 'AGE')}`;
  const rowOf = (team: Team): string =>
    lineOf(
      [
        [null, `${team.name.padEnd(nameWidth)}  `],
        [STATUS_STYLES[team.status], team.status.padEnd(9)],
        [null, figures(dollars(team.costUsd), duration(Date.now() - Date.parse(team.createdAt)))],
        ['dim', remarkOn(team)],
      ],
      width,
      paint,
    );
  return [lineOf([['bold', title]], width, paint), ...teams.map(rowOf)];
}
