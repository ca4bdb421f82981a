import { LEAD } from '../../schema/agents/agent.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import { mapStrings, withoutControls } from '../../schema/basics/text.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import type { Team } from '../../schema/teams/team.ts';
import { findAgent } from '../../store/agents/rows.ts';
import { findCheck } from '../../store/checks/verdict.ts';
import { readPage, slicePage } from '../../store/database/paging.ts';
import { askForPullRequest } from '../../store/forges/links.ts';
import { listMerges } from '../../store/merges/queue.ts';
import { listRuns } from '../../store/runs/rows.ts';
import { pauseTeam, resumeTeam, stopTeam, updateTeam } from '../../store/teams/control.ts';
import { dismissTeam, undismissTeam } from '../../store/teams/dismissal.ts';
import { readEvents } from '../../store/teams/events.ts';
import { listFindings } from '../../store/teams/findings.ts';
import { publishAgain } from '../../store/teams/publication.ts';
import { readReportRecords } from '../../store/teams/report.ts';
import { listTeams } from '../../store/teams/rows.ts';
import { queuePushedCommits, recordSourceUpdate } from '../../store/teams/source-update.ts';
import { listTeamSummaries } from '../../store/teams/summaries.ts';
import { recallResponse } from '../../store/transaction/idempotency.ts';
import type { TeamTx } from '../../store/transaction/team-tx.ts';
import { teamView } from '../../store/views.ts';
import { listWorkflows } from '../../store/workflows/list.ts';
import { changedFiles } from '../../workspace/git/patch.ts';
import { assertMayChange } from '../access/limits.ts';
import { forbidden, isAdmin, whereReachedBy } from '../access/principal.ts';
import { audienceOf, audienceOfRun, isAmong, withhold } from '../access/visibility.ts';
import { changeTeam, type Handlers, teamList, teamOf, waitUntil } from '../http/handler.ts';
import { planLink } from '../issues/plan-link.ts';
import { reportMarkdown } from '../reports/markdown.ts';
import { assertPriced } from '../repos/assert-priced.ts';
import { findUnpublished, removeTeam } from '../repos/deletion.ts';
import { diffOfTeam } from '../repos/diffs.ts';
import { hubOf } from '../repos/hubs.ts';
import { inspectRepository } from '../repos/inspect.ts';
import { provisionTeam } from '../repos/provision.ts';
import { fetchForSync } from '../repos/sync.ts';

const presentTeam = (_: unknown, team: TeamRow): Team => teamView(team);

export const teamHandlers = {
  createTeam: (call) => provisionTeam(call, call.body, call.requestKey, { grant: call.principal.grant }),
  listTeams: async ({ store, principal, query }) =>
    listTeams(store.db, query, await whereReachedBy(store.db, principal)),
  listTeamSummaries: async ({ store, principal, query }) =>
    listTeamSummaries(store.db, query, await whereReachedBy(store.db, principal)),
  getTeam: (call) =>
    waitUntil(call, call.query.wait, (team) => ({ value: teamView(team), rests: team.status !== 'running' })),
  async updateTeam(call) {
    const limits = call.principal.grant?.limits;
    const team = await teamOf(call);
    // Before the forge is asked, and again under the team's lock.
    if (limits) assertMayChange(limits, team, call.body);
    const link = await planLink(call, team.source, call.body);
    const update = async (tx: TeamTx): Promise<void> => {
      if (limits) assertMayChange(limits, tx.team, call.body);
      assertPriced(call, { ...tx.team.settings, ...call.body }, (await findAgent(tx, LEAD))?.type);
      if (link) await askForPullRequest(tx, link);
      return updateTeam(tx, call.body, limits);
    };
    return changeTeam(call, update, presentTeam);
  },
  stopTeam: (call) => changeTeam(call, stopTeam, presentTeam),
  pauseTeam: (call) => changeTeam(call, pauseTeam, presentTeam),
  resumeTeam: (call) => changeTeam(call, resumeTeam, presentTeam),
  dismissTeam: (call) => changeTeam(call, dismissTeam, presentTeam),
  undismissTeam: (call) => changeTeam(call, undismissTeam, presentTeam),
  publishTeam: (call) => changeTeam(call, publishAgain, presentTeam),

  async syncTeam(call) {
    // Another ref would bring in code, and permission rules, that the admin did not choose for the team.
    if (call.body.ref !== undefined && !isAdmin(call.principal)) throw forbidden('ref: only the admin can choose one.');
    const earlier = await recallResponse<Team>(call.store.db, call.requestKey);
    if (earlier) return earlier.response;
    const { pushed, update } = await fetchForSync(call, await teamOf(call), call.body.ref, call.principal.grant);
    const record = async (tx: TeamTx): Promise<void> => {
      if (pushed) await queuePushedCommits(tx, pushed);
      await recordSourceUpdate(tx, update);
    };
    return changeTeam(call, record, presentTeam);
  },

  async deleteTeam(call) {
    await removeTeam(call, await teamOf(call), { ...call.query, force: call.query.force === 'true' });
    return null;
  },

  inspectRepository,
  getUnpublished: async (call) =>
    findUnpublished(call, await teamOf(call), { isForPerson: call.principal.grant !== null }),

  listMerges: teamList(listMerges),
  listWorkflows: teamList(listWorkflows),
  listFindings: teamList(listFindings),

  async getCheck(call) {
    const check = await findCheck(call.store.db, (await teamOf(call)).id, call.params.check);
    if (!check) throw new MusterError('not_found', `There is no check ${call.params.check}.`);
    return check;
  },

  async listRuns(call) {
    const runs = await listRuns(call.store.db, (await teamOf(call)).id);
    return slicePage(
      runs.filter((run) => isAmong(call.principal, audienceOfRun(run))),
      call.query,
    );
  },

  async listEvents(call) {
    const team = await teamOf(call);
    const select = (cursor: number, limit: number): ReturnType<typeof readEvents> =>
      readEvents(call.store.db, team, Math.max(cursor, call.query.after), limit);
    return readPage(
      call.query,
      select,
      (event) => event.seq,
      (event) => (isAmong(call.principal, audienceOf(event)) ? event : withhold(event)),
    );
  },

  getTeamDiff: async (call) => diffOfTeam(call, await teamOf(call), call.query),

  async getReport(call) {
    const team = await teamOf(call);
    const facts = {
      ...mapStrings(await readReportRecords(call.store.db, team), withoutControls),
      // With a character dropped, a name would be another file's. The Markdown spells such characters out.
      files: await changedFiles(hubOf(call.layout, team).git, team.base, team.head.commit),
    };
    const markdown = reportMarkdown(facts);
    const format =
      call.query.format ?? (call.request.headers.get('accept')?.startsWith('text/markdown') ? 'markdown' : 'json');
    return format === 'json'
      ? { ...facts, markdown }
      : new Response(markdown, { headers: { 'content-type': 'text/markdown; charset=utf-8' } });
  },
} satisfies Partial<Handlers>;
