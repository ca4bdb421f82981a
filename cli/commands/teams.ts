import { firstLine } from '../../schema/basics/text.ts';
import type { Team } from '../../schema/teams/team.ts';
import type { Command } from '../command.ts';
import { withDaemon } from '../connection/daemon-client.ts';
import { dollars, duration } from '../terminal/format.ts';
import { type Json, note, oneLine, painterFor, printJson } from '../terminal/output.ts';

export function addTeamsCommand(program: Command): void {
  program
    .command('teams')
    .description('list the teams, with their status, cost and goal, and who started each')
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

const GOAL_CHARS = 200;

const starterOf = ({ createdBy, origin }: Team): string =>
  oneLine(createdBy?.name ?? (origin ? `${origin.kind} ${origin.id}` : 'admin'));

const goalOf = ({ goal }: Team): string => oneLine(firstLine(goal ?? '', GOAL_CHARS));

function fieldsOf(team: Team): unknown[] {
  const { name, status, costUsd, createdAt, reason, description, repo } = team;
  return [
    name,
    status,
    costUsd,
    createdAt,
    oneLine(reason ?? description ?? repo ?? ''),
    starterOf(team),
    goalOf(team),
  ];
}

async function tableOf(teams: Team[]): Promise<string[]> {
  const [{ fill, lineOf }, { STATUS_STYLES }] = await Promise.all([
    import('../terminal/columns.ts'),
    import('../tree/draw.ts'),
  ]);
  const nameWidth = teams.reduce((most, { name }) => Math.max(most, name.length), 4);
  const byWidth = teams.reduce((most, team) => Math.max(most, Math.min(starterOf(team).length, 20)), 2);
  const [width, paint] = [process.stdout.columns || Number.POSITIVE_INFINITY, painterFor(process.stdout)];
  const figures = (cost: string, age: string): string => `${cost.padStart(9)}  ${age.padStart(7)}  `;
  const title = `${'TEAM'.padEnd(nameWidth)}  ${'STATUS'.padEnd(9)}${figures('COST', 'AGE')}${fill('BY', byWidth)}  GOAL`;
  const rowOf = (team: Team): string =>
    lineOf(
      [
        [null, `${team.name.padEnd(nameWidth)}  `],
        [STATUS_STYLES[team.status], team.status.padEnd(9)],
        [null, figures(dollars(team.costUsd), duration(Date.now() - Date.parse(team.createdAt)))],
        [null, `${fill(starterOf(team), byWidth)}  ${goalOf(team) || oneLine(team.description ?? team.repo ?? '')}`],
      ],
      width,
      paint,
    );
  const reasonOf = ({ reason, dismissedAt }: Team): string[] =>
    reason === null || dismissedAt !== null ? [] : [lineOf([['dim', `  ${oneLine(reason)}`]], width, paint)];
  return [lineOf([['bold', title]], width, paint), ...teams.flatMap((team) => [rowOf(team), ...reasonOf(team)])];
}
