import { and, gt } from 'drizzle-orm';
import type { Page, PageQuery } from '../../schema/basics/fields.ts';
import { clip, openingOf, withoutCredentials } from '../../schema/basics/text.ts';
import { addSpending, NO_SPENDING, usageAndCost } from '../../schema/basics/usage.ts';
import { type TeamRow, teams } from '../../schema/tables/index.ts';
import type { Need, TeamState, TeamSummary } from '../../schema/teams/summary.ts';
import { branchOf } from '../../schema/teams/team.ts';
import { readPage } from '../database/paging.ts';
import type { Reader } from '../store.ts';
import { NEEDED_COLUMNS, readNeeds } from './needs.ts';
import type { TeamFilter } from './rows.ts';

const LINE_CHARS = 300;

/** The rest of a row, with its rules and its last check's output, is many times as large. */
const COLUMNS = [
  ...NEEDED_COLUMNS,
  'position',
  'name',
  'goal',
  'result',
  'spending',
  'dismissal',
  'lastSeq',
  'createdBy',
  'origin',
  'createdAt',
  'updatedAt',
] as const;
type Column = (typeof COLUMNS)[number];
type Row = Pick<TeamRow, Column>;

const SELECTION = Object.fromEntries(COLUMNS.map((name) => [name, teams[name]])) as Pick<typeof teams, Column>;

export async function listTeamSummaries(db: Reader, page: PageQuery, where: TeamFilter): Promise<Page<TeamSummary>> {
  const select = (after: number, limit: number): Promise<Row[]> =>
    db
      .select(SELECTION)
      .from(teams)
      .where(and(gt(teams.position, after), where))
      .orderBy(teams.position)
      .limit(limit);
  const { data, nextCursor } = await readPage(
    page,
    select,
    ({ position }) => position,
    (row) => row,
  );
  const needs = await readNeeds(db, data);
  const shownNeeds = ({ id }: Row): Need[] => (needs.get(id) ?? []).map(({ keys: _, ...need }) => need);
  return { data: data.map((team) => summaryOf(team, shownNeeds(team))), nextCursor };
}

function stateOf({ status }: Row, needs: Need[]): TeamState {
  if (needs.some(({ needsPerson }) => needsPerson)) return 'attention';
  return status === 'running' ? 'working' : status === 'waiting' ? 'held' : 'resting';
}

function summaryOf(team: Row, needs: Need[]): TeamSummary {
  const goal = team.goal ?? team.settings.description;
  return {
    id: team.id,
    name: team.name,
    status: team.status,
    reason: team.reason,
    repo: team.source.location && withoutCredentials(team.source.location),
    branch: branchOf(team.name),
    issue: team.forge?.issue ?? null,
    pullRequest: team.forge?.pullRequest ?? null,
    costUsd: usageAndCost(Object.values(team.spending).reduce(addSpending, NO_SPENDING)).costUsd,
    dismissedAt: team.dismissal?.at ?? null,
    lastSeq: team.lastSeq,
    createdBy: team.createdBy,
    origin: team.origin,
    createdAt: team.createdAt.toISOString(),
    updatedAt: team.updatedAt.toISOString(),
    goal: goal && clip(goal, LINE_CHARS),
    result: team.result && openingOf(team.result, LINE_CHARS),
    state: stateOf(team, needs),
    needs,
  };
}
