import { isDeepStrictEqual } from 'node:util';
import { and, eq, isNotNull, not } from 'drizzle-orm';
import { isActive, LEAD, USER } from '../../schema/agents/agent.ts';
import { invalid, MusterError } from '../../schema/basics/errors.ts';
import { listSome } from '../../schema/basics/text.ts';
import type { RepoRules } from '../../schema/project/tool-rule.ts';
import { type AgentRow, agents, type TeamRow, tasks, teams } from '../../schema/tables/index.ts';
import type { PersonLimits } from '../../schema/teams/person.ts';
import { type UpdateTeam, withImpliedPush } from '../../schema/teams/team-settings.ts';
import { endTeam, stopAgent } from '../agents/end.ts';
import { retryModelNow } from '../agents/outage.ts';
import { findAgent, selectAgents, whereActive, whereNotEnded, whereTeammate } from '../agents/rows.ts';
import { enqueue, wake } from '../agents/transitions.ts';
import { applyNewPermissions } from '../approvals/policy-change.ts';
import { queueBaseCheck, tellWriters } from '../checks/base.ts';
import { checkSettingsOf } from '../checks/verdict.ts';
import { tell } from '../conversation/news.ts';
import { applyNewInstructions } from '../conversation/standing-instructions.ts';
import { listShelves, unshelve } from '../files/shelves.ts';
import { changeForgeState } from '../forges/ending.ts';
import { startShutdownClock } from '../mail/shutdown.ts';
import { retryMends } from '../mends/lifecycle.ts';
import { requestMergeJob } from '../merges/lease.ts';
import { restartPlaceClocks } from '../merges/places.ts';
import { cancelMerges, queueMerge, unblockMerges } from '../merges/queue.ts';
import { assertReviewerExists } from '../reviews/begin.ts';
import { reopenReviews } from '../reviews/outcome.ts';
import { renewOffers } from '../tasks/offers.ts';
import { saveTask, selectTasks } from '../tasks/rows.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { teamView } from '../views.ts';
import { assertDeadlineAhead, stopTimeOf } from './deadline.ts';
import { badBaseOf, isHalted, isStoppedByBase } from './halt.ts';
import { assertTeamLives, markRefsOutdated, noteOutsideInput } from './progress.ts';
import { mayPush } from './publication.ts';
import { dropOutdatedWarnings, warnOfSettings } from './warnings.ts';

/** `limits` are those of the person who asks. */
export async function updateTeam(
  tx: TeamTx,
  { env, setupEnv, mcpServers, ...settings }: UpdateTeam,
  limits?: PersonLimits,
): Promise<void> {
  const { team } = tx;
  if (settings.push && team.source.kind === 'none') throw invalid('push: the team has no repo to push to.');
  const before = { ...team };
  if (limits) tx.updateTeam({ limits });
  tx.updateTeam({ settings: withImpliedPush({ ...team.settings, ...settings }, settings), env: env ?? team.env });
  if (team.settings.deadline !== before.settings.deadline) {
    assertDeadlineAhead(team.settings.deadline, tx.now);
    tx.updateTeam({ stopAt: stopTimeOf(team.settings) });
  }
  if (team.settings.review !== before.settings.review) await assertReviewerExists(tx);
  if (setupEnv) tx.updateTeam({ setupEnv });
  if (mcpServers) tx.updateTeam({ mcpServers });
  dropOutdatedWarnings(tx, before);
  await applyNewCheckSettings(tx, before);
  await applyNewInstructions(tx, before);
  warnOfSettings(tx);
  const isReleased = team.settings.push && mayPush(team) && !mayPush(before);
  if (team.settings.push !== before.settings.push || isReleased) markRefsOutdated(tx);
  tx.emit('team.updated', teamView(team));
  await applyNewPermissions(tx, before);
}

async function applyNewCheckSettings(tx: TeamTx, before: TeamRow): Promise<void> {
  const differs = (setting: keyof TeamRow['settings']): boolean =>
    !isDeepStrictEqual(tx.team.settings[setting], before.settings[setting]);
  // A host that was missing may be all that was wrong with the base.
  const isNew =
    checkSettingsOf(tx.team) !== checkSettingsOf(before) || (differs('allowedHosts') && badBaseOf(before) !== null);
  if (isNew) tx.updateTeam({ verdict: null, wasGreen: false });
  if (tx.team.ended === 'stopped') return;
  if (isNew) await queueBaseCheck(tx, { mayReuse: true });
  if (isNew || differs('onRedBase') || differs('allowedHosts')) await unblockMerges(tx);
  const { verify: command } = tx.team.settings;
  if (differs('verify') && command !== null) await tellWriters(tx, [{ kind: 'verify', command }], ['verify']);
  for (const setting of ['protectedPaths', 'review'] as const) if (differs(setting)) await reopenReviews(tx, setting);
}

/** Running agents finish the step that they are in, and then wait in the queue. */
export function pauseTeam(tx: TeamTx): void {
  assertTeamLives(tx);
  tx.updateTeam({ paused: true });
}

/** Undoes a pause, and gives whatever a waiting, stalled or failed team was stuck on another try. */
export async function resumeTeam(tx: TeamTx): Promise<void> {
  if (tx.team.ended === 'failed') await reviveLead(tx);
  assertTeamLives(tx);
  const wasPaused = tx.team.paused;
  if (isHalted(tx.team)) await restartPlaceClocks(tx);
  tx.updateTeam({ paused: false, ...(tx.team.verdict?.passed === false && { verdict: null }) });
  noteOutsideInput(tx);
  const bad = badBaseOf(tx.team);
  if (isStoppedByBase(tx.team) || bad?.outcome === 'could_not_run' || bad?.commit === tx.team.head.commit)
    await queueBaseCheck(tx, { mayReuse: false });
  await unblockMerges(tx);
  requestMergeJob(tx);
  await retryModelNow(tx);
  await retryMends(tx);
  if (tx.team.publishError) markRefsOutdated(tx);
  // So the team does not rest again before its pull request has been looked at.
  changeForgeState(tx, { ending: null });
  if (wasPaused)
    for (const agent of await selectAgents(tx, isNotNull(agents.shutdownAt))) startShutdownClock(tx, agent);
  if (tx.team.status === 'stalled') await retryIdleOwners(tx);
  const abandoned = and(eq(tasks.status, 'pending'), isNotNull(tasks.agentType), tasks.dispatched);
  for (const task of await selectTasks(tx, abandoned)) await saveTask(tx, task, { dispatched: false });
}

async function retryIdleOwners(tx: TeamTx): Promise<void> {
  await renewOffers(tx);
  for (const owner of await selectAgents(tx, and(whereTeammate, eq(agents.status, 'idle')))) {
    if (owner.taskId === null) continue;
    tell(tx, owner, { kind: 'task-still-open', taskId: owner.taskId });
    await wake(tx, owner);
  }
}

async function reviveLead(tx: TeamTx): Promise<void> {
  const lead = await findAgent(tx, LEAD);
  if (!lead) return;
  tx.updateTeam({ ended: null, trouble: null });
  await unshelve(tx, lead);
  const shelves = await listShelves(tx.db, tx.team.id);
  tx.updateAgent(lead, { refs: Object.fromEntries(shelves.map(({ ref, commit }) => [ref, commit])) });
  tell(tx, lead, {
    kind: 'revived',
    error: lead.error ?? '',
    shelves: listSome(shelves.map(({ ref }) => ref)) || 'none',
  });
  tx.updateAgent(lead, { error: null, errorCode: null, strikes: {}, replyTrouble: {}, concluding: false });
  enqueue(tx, lead);
}

export async function stopTeam(tx: TeamTx, reason = 'Stopped on request.'): Promise<void> {
  if (tx.team.ended === 'stopped') return;
  await endTeam(tx, 'stopped', reason);
  await cancelMerges(tx, 'The team stopped.');
  const { baseCheck } = tx.team;
  if (baseCheck?.isDue) tx.updateTeam({ baseCheck: baseCheck.last && { ...baseCheck, isDue: false } });
}

/** Stops the lead's teammates, unless one is at work. Returns their names. */
export async function disbandTeammates(tx: TeamTx, lead: AgentRow): Promise<string[]> {
  // One that has agreed to shut down is landing its last changes, and stops by itself.
  const staying = and(whereTeammate, whereNotEnded, not(agents.shutdownAgreed));
  const teammates = await selectAgents(tx, staying);
  const busy = teammates.filter((teammate) => isActive(teammate) || teammate.taskId !== null).map(({ name }) => name);
  if (busy.length > 0)
    throw new MusterError('team_active', `Still at work: ${listSome(busy)}. Wait for them, or stop them first.`);
  for (const teammate of teammates) await stopAgent(tx, teammate, 'The team was disbanded.', lead.name);
  return teammates.map(({ name }) => name);
}

export interface SourceTip {
  /** It must be in the hub already. */
  commit: string;
  ref: string;
  repoRules: RepoRules;
}

export async function queueSync(tx: TeamTx, { commit, ref, repoRules }: SourceTip): Promise<void> {
  assertTeamLives(tx);
  const before = { ...tx.team };
  noteOutsideInput(tx);
  tx.updateTeam({ hasWork: true, repoRules });
  warnOfSettings(tx);
  await applyNewCheckSettings(tx, before);
  await applyNewPermissions(tx, before);
  await queueMerge(tx, { work: { kind: 'sync', commit }, agent: USER, subject: `Merge ${ref}` });
}

/** The first half of deleting a team, which ends whatever still runs. */
export async function prepareDeletion(tx: TeamTx, force: boolean): Promise<void> {
  const active = force ? [] : await selectAgents(tx, whereActive, 20);
  if (active.length > 0) {
    throw new MusterError(
      'team_active',
      `Agents are active: ${listSome(active.map(({ name }) => name))}. Stop the team, or pass force=true.`,
    );
  }
  await stopTeam(tx);
}

export async function deleteTeam(tx: TeamTx): Promise<void> {
  await tx.delete(teams).where(eq(teams.id, tx.team.id));
  const signal = { type: 'deleted', teamId: tx.team.id } as const;
  tx.signals.push([`team:${tx.team.id}`, signal], ['workers', signal]);
}
