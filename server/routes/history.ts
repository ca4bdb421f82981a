import { MusterError } from '../../schema/basics/errors.ts';
import { mapStrings, withoutControls } from '../../schema/basics/text.ts';
import { findCheck } from '../../store/checks/rows.ts';
import { readPage } from '../../store/database/paging.ts';
import { listMerges } from '../../store/merges/queue.ts';
import { readEvents } from '../../store/teams/events.ts';
import { listFindings } from '../../store/teams/findings.ts';
import { readReportRecords } from '../../store/teams/report.ts';
import { listWorkflows } from '../../store/workflows/list.ts';
import { changedFiles, diffCommits } from '../../workspace/git/diff.ts';
import { audienceOf, isAmong, withhold } from '../access/visibility.ts';
import { type Handlers, teamOf } from '../http/handler.ts';
import { reportMarkdown } from '../reports/markdown.ts';
import { hubOf } from '../repos/hubs.ts';

export const historyHandlers = {
  listMerges: async (call) => listMerges(call.store.db, (await teamOf(call)).id, call.query),
  listWorkflows: async (call) => listWorkflows(call.store.db, (await teamOf(call)).id, call.query),
  listFindings: async (call) => listFindings(call.store.db, (await teamOf(call)).id, call.query),

  async getCheck(call) {
    const check = await findCheck(call.store.db, (await teamOf(call)).id, call.params.check);
    if (!check) throw new MusterError('not_found', `There is no check ${call.params.check}.`);
    return check;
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

  async getTeamDiff(call) {
    const team = await teamOf(call);
    return diffCommits(hubOf(call.layout, team).git, team.base, team.head.commit);
  },

  async getReport(call) {
    const team = await teamOf(call);
    const found = {
      ...(await readReportRecords(call.store.db, team)),
      files: await changedFiles(hubOf(call.layout, team).git, team.base, team.head.commit),
    };
    const facts = mapStrings(found, withoutControls);
    const markdown = reportMarkdown(facts);
    const format =
      call.query.format ?? (call.request.headers.get('accept')?.startsWith('text/markdown') ? 'markdown' : 'json');
    return format === 'json'
      ? { ...facts, markdown }
      : new Response(markdown, { headers: { 'content-type': 'text/markdown; charset=utf-8' } });
  },
} satisfies Partial<Handlers>;
