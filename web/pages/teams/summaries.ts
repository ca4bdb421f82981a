import type { TeamSummary } from '../../../client/index.ts';
import { type Query, useList } from '../../data/query.ts';

const POLL_MS = 15_000;

/** For a page that shows what a team needs, which only the list's route says and no event announces. */
export const useSummaries = (isWanted: boolean, revision: string): Query<TeamSummary[]> =>
  useList('listTeamSummaries', { query: { limit: 1_000 } }, { isWanted, revision, everyMs: POLL_MS });
