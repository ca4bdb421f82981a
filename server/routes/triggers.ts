import { invalid } from '../../schema/basics/errors.ts';
import type { TriggerRow } from '../../schema/tables/index.ts';
import type { ForgeRepository } from '../../schema/teams/forge.ts';
import type { Grant } from '../../schema/teams/person.ts';
import type { CreateTeam } from '../../schema/teams/team-settings.ts';
import { TRIGGER_LIMITS, type Trigger, type UpdateTrigger } from '../../schema/teams/trigger.ts';
import { keyOfRepository } from '../../store/forges/polling.ts';
import {
  addTrigger,
  deleteTrigger,
  listTriggers,
  readTrigger,
  type TriggerSettings,
  triggerView,
  updateTrigger,
} from '../../store/forges/triggers.ts';
import { withChanges } from '../../store/schedules/team-body.ts';
import { standingGrant } from '../../store/tokens.ts';
import { onceWithoutTeam, recallResponse } from '../../store/transaction/idempotency.ts';
import { inspectSource } from '../../workspace/source/source.ts';
import { withGivenRepo } from '../access/repos.ts';
import type { Call, Handlers } from '../http/handler.ts';
import { repositoryOf } from '../issues/plan-link.ts';
import { dryRunTeam } from '../repos/provision.ts';
import type { Services } from '../services.ts';

const TRIAL = { number: 0, title: 'A trial', labels: [], goal: 'A trial', commentIds: [] };

/**
 * Under a daily budget each team needs one of its own. By default there is one share more than there are places, since
 * with none to spare the first cent that a finished team has spent would keep a place empty for a day.
 */
const shareOf = ({ maxDailyBudgetUsd: daily, maxTeams }: TriggerSettings): number | undefined =>
  daily === null ? undefined : Math.floor((daily / (maxTeams + 1)) * 1e6) / 1e6;

function completed(settings: TriggerSettings): TriggerSettings {
  const { label, team, maxDailyBudgetUsd: daily } = settings;
  if (team.pullRequest === false || team.pullRequest === null)
    throw invalid('team.pullRequest: a trigger always opens a pull request.');
  const maxBudgetUsd = daily === null ? team.maxBudgetUsd : (team.maxBudgetUsd ?? shareOf(settings));
  if (daily !== null && (maxBudgetUsd ?? 0) > daily)
    throw invalid('team.maxBudgetUsd: is more than maxDailyBudgetUsd, so no team could start.');
  return { ...settings, label: label.trim(), team: { ...team, pullRequest: team.pullRequest ?? true, maxBudgetUsd } };
}

function changed(current: TriggerSettings, { team: changes, ...rest }: UpdateTrigger): TriggerSettings {
  const { label, team, maxTeams, maxDailyBudgetUsd } = current;
  if (changes?.repo === null) throw invalid('team.repo: a trigger needs one.');
  // A budget that was the default share follows the figures that it came from.
  const own = team.maxBudgetUsd === shareOf(current) ? { ...team, maxBudgetUsd: undefined } : team;
  return completed({ label, maxTeams, maxDailyBudgetUsd, ...rest, team: withChanges(own, changes) });
}

/** Refuses a body from which no team could be made, and returns the repository whose issues it would take. */
async function tryTeam(services: Services, team: CreateTeam, grant: Grant | null): Promise<ForgeRepository> {
  await dryRunTeam(services, { ...team, name: undefined }, { grant, trigger: { id: 0, ticket: TRIAL } });
  return repositoryOf(services, (await inspectSource(team.repo, team.baseRef, services.userEnv)).source);
}

const triggerOf = ({
  store,
  params,
  principal,
}: Pick<Call<'getTrigger'>, 'store' | 'params' | 'principal'>): Promise<TriggerRow> =>
  readTrigger(store.db, Number(params.triggerId), principal.grant);

export const triggerHandlers = {
  async createTrigger(call) {
    const { store, requestKey } = call;
    const { grant } = call.principal;
    const earlier = await recallResponse<Trigger>(store.db, requestKey);
    if (earlier) return earlier.response;
    const body = { ...call.body, team: await withGivenRepo(call, call.body.team) };
    const settings = completed({ maxTeams: TRIGGER_LIMITS.defaultTeams, maxDailyBudgetUsd: null, ...body });
    const trigger = { ...settings, repository: await tryTeam(call, settings.team, grant), createdBy: grant?.person };
    return onceWithoutTeam(store.db, requestKey, async (tx) => triggerView(tx, await addTrigger(tx, trigger)));
  },
  listTriggers: ({ store, query, principal }) => listTriggers(store.db, query, principal.grant),
  getTrigger: async (call) => triggerView(call.store.db, await triggerOf(call)),
  async updateTrigger(call) {
    const { store } = call;
    const trigger = await triggerOf(call);
    const body = { ...call.body, team: call.body.team && (await withGivenRepo(call, call.body.team)) };
    const { team } = changed(trigger, body);
    // A new daily budget also changes the share of each team.
    if (body.team || team.maxBudgetUsd !== trigger.team.maxBudgetUsd) {
      const grant = call.principal.grant ?? (await standingGrant(store.db, { ...trigger, team }));
      if (keyOfRepository(await tryTeam(call, team, grant)) !== trigger.repositoryKey)
        throw invalid('team.repo: is another repository. Make a new trigger for it.');
    }
    return triggerView(store.db, await updateTrigger(store.db, trigger.id, (current) => changed(current, body)));
  },
  deleteTrigger: async (call) => deleteTrigger(call.store.db, (await triggerOf(call)).id).then(() => null),
} satisfies Partial<Handlers>;
