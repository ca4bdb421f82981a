import type { TeamRow } from '../../schema/tables/index.ts';
import type { Team } from '../../schema/teams/team.ts';
import { slicePage } from '../../store/database/paging.ts';
import { deleteTeam, pauseTeam, prepareDeletion, resumeTeam, stopTeam, updateTeam } from '../../store/teams/control.ts';
import { listTeams } from '../../store/teams/rows.ts';
import { recordSourceUpdate } from '../../store/teams/source-update.ts';
import { recallResponse } from '../../store/transaction/idempotency.ts';
import { inTeam } from '../../store/transaction/in-team.ts';
import type { TeamTx } from '../../store/transaction/team-tx.ts';
import { teamView } from '../../store/views.ts';
import { forbidden, isAdmin, reachTeam } from '../access/principal.ts';
import { changeTeam, type Handlers, teamOf, waitUntil } from '../http/handler.ts';
import { assertPriced } from '../repos/assert-priced.ts';
import { deleteWithRefs } from '../repos/hubs.ts';
import { provisionTeam } from '../repos/provision.ts';
import { fetchSourceUpdate } from '../repos/sync.ts';

const presentTeam = (_: unknown, team: TeamRow): Team => teamView(team);

export const teamHandlers = {
  createTeam: (call) => provisionTeam(call, call.body, call.requestKey),
  listTeams: async ({ store, principal, query }) =>
    principal.team
      ? slicePage([teamView(await reachTeam(store.db, principal, principal.team.name))], query)
      : listTeams(store.db, query),
  getTeam: (call) =>
    waitUntil(call, call.query.wait, (team) => ({ value: teamView(team), rests: team.status !== 'running' })),
  updateTeam(call) {
    const update = (tx: TeamTx): Promise<void> => {
      assertPriced(call.models, { ...tx.team.settings, ...call.body });
      return updateTeam(tx, call.body);
    };
    return changeTeam(call, update, presentTeam);
  },
  stopTeam: (call) => changeTeam(call, stopTeam, presentTeam),
  pauseTeam: (call) => changeTeam(call, pauseTeam, presentTeam),
  resumeTeam: (call) => changeTeam(call, resumeTeam, presentTeam),

  async syncTeam(call) {
    // Another ref would bring in code, and permission rules, that the admin did not choose for the team.
    if (call.body.ref !== undefined && !isAdmin(call.principal)) throw forbidden('ref: only the admin can choose one.');
    const earlier = await recallResponse<Team>(call.store.db, call.requestKey);
    if (earlier) return earlier.response;
    const update = await fetchSourceUpdate(call, await teamOf(call), call.body.ref);
    return changeTeam(call, (tx) => update && recordSourceUpdate(tx, update), presentTeam);
  },

  async deleteTeam(call) {
    const team = await teamOf(call);
    await inTeam(call.store, team.id, (tx) => prepareDeletion(tx, call.query.force === 'true'));
    await deleteWithRefs(call, team, () => inTeam(call.store, team.id, deleteTeam));
    return null;
  },
} satisfies Partial<Handlers>;
