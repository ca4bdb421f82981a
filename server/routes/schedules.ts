import { invalid } from '../../schema/basics/errors.ts';
import type { TeamScheduleRow } from '../../schema/tables/index.ts';
import type { TeamSchedule } from '../../schema/teams/schedule.ts';
import type { CreateTeam } from '../../schema/teams/team-settings.ts';
import { getAgent } from '../../store/agents/rows.ts';
import {
  addMailSchedule,
  deleteMailSchedule,
  listMailSchedules,
  mailScheduleView,
  readMailSchedule,
  updateMailSchedule,
} from '../../store/schedules/mail.ts';
import { withChanges } from '../../store/schedules/team-body.ts';
import {
  addTeamSchedule,
  deleteTeamSchedule,
  listTeamSchedules,
  readTeamSchedule,
  teamScheduleView,
  updateTeamSchedule,
} from '../../store/schedules/teams.ts';
import { planTiming, replanTiming, type Timing } from '../../store/schedules/timing.ts';
import { standingGrant } from '../../store/tokens.ts';
import { onceWithoutTeam, recallResponse } from '../../store/transaction/idempotency.ts';
import { withGivenRepo } from '../access/repos.ts';
import { type Call, changeTeam, type Handlers, teamList, teamOf } from '../http/handler.ts';
import { dryRunTeam } from '../repos/provision.ts';

function assertDeadlineFits({ deadline }: CreateTeam, at: Date | null): void {
  if (deadline && !at) throw invalid('team.deadline: is one moment, so a schedule that recurs cannot have it.');
  if (deadline && at && new Date(deadline) <= at) throw invalid('team.deadline: must come after "at".');
}

const scheduleOf = ({
  store,
  params,
  principal,
}: Pick<Call<'getTeamSchedule'>, 'store' | 'params' | 'principal'>): Promise<TeamScheduleRow> =>
  readTeamSchedule(store.db, Number(params.scheduleId), principal.grant);

export const scheduleHandlers = {
  createMailSchedule: (call) =>
    changeTeam(
      call,
      async (tx) => {
        const { to, prompt, ...when } = call.body;
        const timing = planTiming(when, tx.now);
        return addMailSchedule(tx, await getAgent(tx, to), { ...timing, prompt, origin: 'client' });
      },
      mailScheduleView,
    ),
  listMailSchedules: teamList(listMailSchedules),
  getMailSchedule: async (call) =>
    mailScheduleView(await readMailSchedule(call.store.db, (await teamOf(call)).id, Number(call.params.scheduleId))),
  updateMailSchedule: (call) =>
    changeTeam(call, (tx) => updateMailSchedule(tx, Number(call.params.scheduleId), call.body), mailScheduleView),
  deleteMailSchedule: (call) =>
    changeTeam(
      call,
      (tx) => deleteMailSchedule(tx, Number(call.params.scheduleId)),
      () => null,
    ),

  async createTeamSchedule(call) {
    const { store, requestKey } = call;
    const { grant } = call.principal;
    const { team: asked, ...when } = call.body;
    const earlier = await recallResponse<TeamSchedule>(store.db, requestKey);
    if (earlier) return earlier.response;
    const timing = planTiming(when, new Date());
    const team = await withGivenRepo(call, asked);
    assertDeadlineFits(team, timing.at);
    // A recurring schedule's `name` is only the stem of its teams' names.
    await dryRunTeam(call, timing.at ? team : { ...team, name: undefined }, { grant });
    return onceWithoutTeam(store.db, requestKey, async (tx) =>
      teamScheduleView(await addTeamSchedule(tx, timing, team, grant?.person)),
    );
  },
  listTeamSchedules: ({ store, query, principal }) => listTeamSchedules(store.db, query, principal.grant),
  getTeamSchedule: async (call) => teamScheduleView(await scheduleOf(call)),
  async updateTeamSchedule(call) {
    const { db } = call.store;
    const schedule = await scheduleOf(call);
    const { team: asked, ...when } = call.body;
    const changes = asked && (await withGivenRepo(call, asked));
    const changesOf = (current: TeamScheduleRow): Partial<Timing> & { team: CreateTeam } => {
      const next = { ...replanTiming(current, when, new Date()), team: withChanges(current.team, changes) };
      assertDeadlineFits(next.team, { ...current, ...next }.at);
      return next;
    };
    const { team } = changesOf(schedule);
    if (changes) {
      const grant = call.principal.grant ?? (await standingGrant(db, { ...schedule, team }));
      // Its name may be taken by the team that it has made, and the next then gets another.
      await dryRunTeam(call, { ...team, name: undefined }, { grant });
    }
    return teamScheduleView(await updateTeamSchedule(db, schedule.id, changesOf));
  },
  deleteTeamSchedule: async (call) => deleteTeamSchedule(call.store.db, (await scheduleOf(call)).id).then(() => null),
} satisfies Partial<Handlers>;
