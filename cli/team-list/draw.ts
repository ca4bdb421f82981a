// The morning list in a terminal, in the groups and the words of the dashboard's.
import { firstLine } from '../../schema/basics/text.ts';
import { stateOfPullRequest } from '../../schema/teams/pull-request-text.ts';
import type { TeamSummary } from '../../schema/teams/summary.ts';
import { describeNeeds, rankOf, STATES } from '../../schema/teams/summary-text.ts';
import { fill, lineOf, type Span } from '../terminal/columns.ts';
import { dollars, duration } from '../terminal/format.ts';
import { oneLine, type Paint } from '../terminal/output.ts';
import { STATUS_STYLES } from '../tree/draw.ts';
import { goalOf, starterOf } from './fields.ts';

const STARTER_CHARS = 20;
const OUTCOME_CHARS = 300;
const DISMISSED = 'Dismissed';

const ageOf = (at: string): string => duration(Date.now() - Date.parse(at));
const groupOf = ({ state, dismissedAt }: TeamSummary): string => (dismissedAt ? DISMISSED : STATES[state]);

/** `teams` are oldest first. */
export function drawTeamList(teams: TeamSummary[], width: number, paint: Paint): string[] {
  const nameWidth = teams.reduce((most, { name }) => Math.max(most, name.length), 4);
  const byWidth = teams.reduce((most, team) => Math.max(most, Math.min(starterOf(team).length, STARTER_CHARS)), 2);
  const figures = (cost: string, age: string): string => `${cost.padStart(9)}  ${age.padStart(7)}  `;
  const title = `${'TEAM'.padEnd(nameWidth)}  ${'STATUS'.padEnd(9)}${figures('COST', 'AGE')}${fill('BY', byWidth)}  GOAL`;
  const rowOf = (team: TeamSummary): Span[] => [
    [null, `${team.name.padEnd(nameWidth)}  `],
    [STATUS_STYLES[team.status], team.status.padEnd(9)],
    [null, figures(dollars(team.costUsd), ageOf(team.createdAt))],
    [null, `${fill(starterOf(team), byWidth)}  ${goalOf(team) || oneLine(team.repo ?? '')}`],
  ];
  const draw = (spans: Span[]): string => lineOf(spans, width, paint);
  const linesOf = (team: TeamSummary): string[] =>
    [draw(rowOf(team)), ...(team.dismissedAt ? [] : [draw(needLineOf(team)), pullRequestLineOf(team)])].filter(Boolean);

  const ordered = teams.toReversed().sort((a, b) => rankOf(a) - rankOf(b));
  const groups = [...Object.values(STATES), DISMISSED].flatMap((heading) => {
    const members = ordered.filter((team) => groupOf(team) === heading);
    return members.length === 0 ? [] : ['', draw([['bold', heading]]), ...members.flatMap(linesOf)];
  });
  return [draw([['bold', title]]), ...groups];
}

function needLineOf({ needs, status, reason, result }: TeamSummary): Span[] {
  const told = describeNeeds(needs, (since) => `${ageOf(since)} ago`);
  if (told)
    return [
      [told.first.needsPerson ? 'yellow' : null, `  ${oneLine(told.words)}`],
      ['dim', told.detail ? `: ${oneLine(told.detail)}` : ''],
    ];
  const outcome = status === 'stopped' ? reason : result;
  return outcome ? [['dim', `  ${oneLine(firstLine(outcome, OUTCOME_CHARS))}`]] : [];
}

/** It is never cut, since half an address leads nowhere. */
const pullRequestLineOf = ({ pullRequest: pull }: TeamSummary): string =>
  pull ? `  Pull request #${pull.number}, ${stateOfPullRequest(pull)}: ${oneLine(pull.url)}` : '';
