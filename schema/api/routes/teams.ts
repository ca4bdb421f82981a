import { z } from 'zod';
import { Workflow } from '../../agents/workflow.ts';
import { PageQuery, pageOf, WaitQuery } from '../../basics/fields.ts';
import { Check } from '../../teams/check.ts';
import { Finding } from '../../teams/finding.ts';
import { Diff, Merge } from '../../teams/merge.ts';
import { Report } from '../../teams/report.ts';
import { CreateTeam, SyncTeam, Team, UpdateTeam } from '../../teams/team.ts';
import { AfterQuery, TeamEvent } from '../events.ts';
import { WithheldEvent } from '../token.ts';
import { type Route, TEAM } from './route.ts';

export const TEAM_ROUTES = {
  createTeam: {
    method: 'POST',
    path: '/v1/teams',
    access: 'admin',
    summary: 'Make a team',
    body: CreateTeam,
    response: Team,
    created: true,
  },
  listTeams: {
    method: 'GET',
    path: '/v1/teams',
    access: 'member',
    summary: 'List teams',
    query: PageQuery,
    response: pageOf(Team),
  },
  getTeam: {
    method: 'GET',
    path: TEAM,
    access: 'member',
    summary: 'Get a team, or wait until it no longer runs',
    query: WaitQuery,
    response: Team,
  },
  updateTeam: {
    method: 'PATCH',
    path: TEAM,
    access: 'admin',
    summary: "Change a team's settings",
    body: UpdateTeam,
    response: Team,
  },
  deleteTeam: {
    method: 'DELETE',
    path: TEAM,
    access: 'admin',
    summary: 'Delete a team, with its records and its refs in the hub',
    query: z.strictObject({ force: z.enum(['true', 'false']).optional() }),
    response: z.null(),
  },
  stopTeam: { method: 'POST', path: `${TEAM}/stop`, access: 'team', summary: 'Stop a team for good', response: Team },
  pauseTeam: {
    method: 'POST',
    path: `${TEAM}/pause`,
    access: 'team',
    summary: 'Pause a team after the steps under way',
    response: Team,
  },
  resumeTeam: {
    method: 'POST',
    path: `${TEAM}/resume`,
    access: 'team',
    summary: 'Resume a paused, stalled or failed team',
    response: Team,
  },
  syncTeam: {
    method: 'POST',
    path: `${TEAM}/sync`,
    access: 'team',
    summary: "Merge the source's newer commits",
    body: SyncTeam,
    response: Team,
  },
  getTeamDiff: {
    method: 'GET',
    path: `${TEAM}/diff`,
    access: 'member',
    summary: "The team branch's changes",
    response: Diff,
  },
  getReport: {
    method: 'GET',
    path: `${TEAM}/report`,
    access: 'team',
    summary: 'What landed, what failed and what it cost; Markdown alone with format=markdown or Accept: text/markdown',
    query: z.strictObject({ format: z.enum(['json', 'markdown']).optional() }),
    response: Report,
  },
  listMerges: {
    method: 'GET',
    path: `${TEAM}/merges`,
    access: 'member',
    summary: 'List merges',
    query: PageQuery,
    response: pageOf(Merge),
  },
  getCheck: {
    method: 'GET',
    path: `${TEAM}/checks/{check}`,
    access: 'member',
    summary: 'Get one run of setup and verify, with its whole output',
    response: Check,
  },
  listWorkflows: {
    method: 'GET',
    path: `${TEAM}/workflows`,
    access: 'member',
    summary: 'List workflows, with their phases, logs and agents',
    query: PageQuery,
    response: pageOf(Workflow),
  },
  listFindings: {
    method: 'GET',
    path: `${TEAM}/findings`,
    access: 'member',
    summary: 'List what reviews have found',
    query: PageQuery,
    response: pageOf(Finding),
  },
  listEvents: {
    method: 'GET',
    path: `${TEAM}/events`,
    access: 'member',
    summary: 'List events',
    query: PageQuery.extend(AfterQuery.shape),
    response: pageOf(z.union([TeamEvent, WithheldEvent])),
  },
} as const satisfies Record<string, Route>;
