import { z } from 'zod';
import { Workflow } from '../../agents/workflow.ts';
import { PageQuery, pageOf, WaitQuery } from '../../basics/fields.ts';
import { Check } from '../../teams/check.ts';
import { Finding } from '../../teams/finding.ts';
import { Diff, DiffPart, Merge, MergeId } from '../../teams/merge.ts';
import { Report } from '../../teams/report.ts';
import { InspectRepository, RepositoryFacts } from '../../teams/repository.ts';
import { Run } from '../../teams/run.ts';
import { TeamSummary } from '../../teams/summary.ts';
import { TaskId } from '../../teams/task.ts';
import { SyncTeam, Team } from '../../teams/team.ts';
import { CreateTeam, UpdateTeam } from '../../teams/team-settings.ts';
import { Unpublished } from '../../teams/unpublished.ts';
import { TeamEvent } from '../event-schema.ts';
import { AfterQuery } from '../events.ts';
import { WithheldEvent } from '../token.ts';
import { listRoute, route, TEAM } from './route.ts';

export const TEAM_ROUTES = {
  createTeam: route('POST', '/v1/teams', {
    access: 'person',
    summary: 'Make a team',
    body: CreateTeam,
    response: Team,
    created: true,
  }),
  listTeams: listRoute('/v1/teams', Team, { access: 'any', summary: 'List teams' }),
  listTeamSummaries: listRoute('/v1/team-summaries', TeamSummary, {
    access: 'any',
    summary: 'List teams in short, each with what it needs',
  }),
  inspectRepository: route('POST', '/v1/repositories/inspect', {
    access: 'person',
    summary: "Read a repository's `.muster.json` and agent types, before a team is made. It changes nothing",
    body: InspectRepository,
    response: RepositoryFacts,
  }),
  getTeam: route('GET', TEAM, {
    access: 'member',
    summary: 'Get a team, or wait until it no longer runs',
    query: WaitQuery,
    response: Team,
  }),
  updateTeam: route('PATCH', TEAM, {
    access: 'person',
    summary: "Change a team's settings",
    body: UpdateTeam,
    response: Team,
  }),
  deleteTeam: route('DELETE', TEAM, {
    access: 'person',
    summary: 'Delete a team, with its records and its refs in the hub',
    query: z.strictObject({
      force: z.enum(['true', 'false']).optional().describe('`true` deletes it although agents are active.'),
      ifLastSeq: z.coerce.number().int().min(0).optional().describe("Refuses if this is not the team's `lastSeq`."),
    }),
    response: z.null(),
  }),
  getUnpublished: route('GET', `${TEAM}/unpublished`, {
    access: 'person',
    summary: 'Find the work that deleting a team would lose',
    response: Unpublished,
  }),
  stopTeam: route('POST', `${TEAM}/stop`, { access: 'team', summary: 'Stop a team for good', response: Team }),
  pauseTeam: route('POST', `${TEAM}/pause`, {
    access: 'team',
    summary: 'Pause a team after the steps under way',
    response: Team,
  }),
  resumeTeam: route('POST', `${TEAM}/resume`, {
    access: 'team',
    summary: 'Resume a paused, stalled or failed team',
    response: Team,
  }),
  dismissTeam: route('POST', `${TEAM}/dismiss`, {
    access: 'team',
    summary: "Take a team off the dashboard's list until something new needs a person. It is not stopped",
    response: Team,
  }),
  undismissTeam: route('POST', `${TEAM}/undismiss`, {
    access: 'team',
    summary: 'Bring a dismissed team back',
    response: Team,
  }),
  publishTeam: route('POST', `${TEAM}/publish`, {
    access: 'team',
    summary: "Publish a team's branch again, in any state: move it, push it, and bring its pull request up to date",
    response: Team,
  }),
  syncTeam: route('POST', `${TEAM}/sync`, {
    access: 'team',
    summary: "Merge the source's newer commits, and those that others pushed to the team's branch",
    body: SyncTeam,
    response: Team,
  }),
  getTeamDiff: route('GET', `${TEAM}/diff`, {
    access: 'member',
    summary: "The team branch's changes, or those of one task or one merge",
    query: DiffPart.extend({
      task: TaskId.optional().describe('Only what this task landed.'),
      merge: MergeId.optional().describe("Only this merge's change, whether it landed, waits or came back."),
    }),
    response: Diff,
  }),
  getReport: route('GET', `${TEAM}/report`, {
    access: 'team',
    summary: 'What landed, what failed and what it cost; Markdown alone with format=markdown or Accept: text/markdown',
    query: z.strictObject({
      format: z
        .enum(['json', 'markdown'])
        .optional()
        .describe("`markdown` answers with the report's `markdown` alone."),
    }),
    response: Report,
  }),
  listMerges: listRoute(`${TEAM}/merges`, Merge, { access: 'member', summary: 'List merges' }),
  getCheck: route('GET', `${TEAM}/checks/{check}`, {
    access: 'member',
    summary: 'Get one run of setup and verify, with its whole output',
    response: Check,
  }),
  listRuns: listRoute(`${TEAM}/runs`, Run, {
    access: 'member',
    summary: 'List the runs of setup and verify that are under way, and the commands that wait for a core',
  }),
  listWorkflows: listRoute(`${TEAM}/workflows`, Workflow, {
    access: 'member',
    summary: 'List workflows, with their phases, logs and agents',
  }),
  listFindings: listRoute(`${TEAM}/findings`, Finding, { access: 'member', summary: 'List what reviews have found' }),
  listEvents: route('GET', `${TEAM}/events`, {
    access: 'member',
    summary: 'List events',
    query: PageQuery.extend(AfterQuery.shape),
    response: pageOf(z.union([TeamEvent, WithheldEvent])),
  }),
};
