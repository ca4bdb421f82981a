// What a team waits for, and what has gone wrong in it. The list of teams shows these, and a new one ends a dismissal.

import { and, eq, inArray, isNotNull, or } from 'drizzle-orm';
import { type Outage, USER } from '../../schema/agents/agent.ts';
import { gravestOutage } from '../../schema/agents/outage.ts';
import { firstLine, listSome } from '../../schema/basics/text.ts';
import { agents, approvals, type TeamRow, tasks } from '../../schema/tables/index.ts';
import { type Need, NeedKind } from '../../schema/teams/summary.ts';
import { OUT_OF_TIME } from '../../schema/teams/team.ts';
import { wherePending } from '../approvals/rows.ts';
import type { Reader } from '../store.ts';
import { pushedHeadOf, redChecksOf } from '../views.ts';
import { badBaseOf, isStoppedByBase } from './halt.ts';

export const NEEDED_COLUMNS = [
  'id',
  'status',
  'reason',
  'settings',
  'source',
  'base',
  'head',
  'baseCheck',
  'wasGreen',
  'publishedHead',
  'publishError',
  'publishState',
  'forge',
] as const;
type NeedyTeam = Pick<TeamRow, (typeof NEEDED_COLUMNS)[number]>;

export interface KeyedNeed extends Need {
  /** What it is about, such as each approval, so that a further one shows as new. */
  keys: string[];
}

/** What the team's own row does not say. */
interface Troubles {
  approvals: { id: number; createdAt: Date }[];
  failedTasks: { id: number; subject: string }[];
  agents: { name: string; status: string; error: string | null; outage: Outage | null }[];
}

type Found = Partial<KeyedNeed> | false | null | undefined;

const DETAIL_CHARS = 300;

/** By team id, in three queries however many teams there are. */
export async function readNeeds(db: Reader, teams: NeedyTeam[]): Promise<Map<string, KeyedNeed[]>> {
  // Whatever failed in a team that has completed was made up for, and a stop leaves nothing to answer.
  const open = teams.filter(({ status }) => status !== 'completed' && status !== 'stopped').map(({ id }) => id);
  const troubles = new Map<string, Troubles>(open.map((id) => [id, noTroubles()]));
  const asked = await db
    .select({ teamId: approvals.teamId, id: approvals.id, createdAt: approvals.createdAt })
    .from(approvals)
    .where(and(inArray(approvals.teamId, open), wherePending, eq(approvals.reviewer, USER)))
    .orderBy(approvals.id);
  for (const row of asked) troubles.get(row.teamId)?.approvals.push(row);
  const failed = await db
    .select({ teamId: tasks.teamId, id: tasks.id, subject: tasks.subject })
    .from(tasks)
    .where(and(inArray(tasks.teamId, open), eq(tasks.status, 'failed')))
    .orderBy(tasks.id);
  for (const row of failed) troubles.get(row.teamId)?.failedTasks.push(row);
  const { teamId, name, status, error, outage } = agents;
  const ailing = await db
    .select({ teamId, name, status, error, outage })
    .from(agents)
    .where(and(inArray(teamId, open), or(eq(status, 'failed'), isNotNull(outage))))
    .orderBy(agents.id);
  for (const row of ailing) troubles.get(row.teamId)?.agents.push(row);
  return new Map(teams.map((team) => [team.id, needsOf(team, troubles.get(team.id) ?? noTroubles())]));
}

const noTroubles = (): Troubles => ({ approvals: [], failedTasks: [], agents: [] });

function needsOf(team: NeedyTeam, troubles: Troubles): KeyedNeed[] {
  const found: Partial<Record<NeedKind, Found>> = { ...whileWorking(team, troubles), ...onDelivery(team) };
  return NeedKind.options.flatMap((kind) => {
    if (!found[kind]) return [];
    const { needsPerson = true, keys = [''], detail, since = null } = found[kind];
    return {
      kind,
      needsPerson,
      count: keys.length,
      detail: detail ? firstLine(detail, DETAIL_CHARS) : null,
      since,
      keys: keys.map((key) => `${kind} ${key}`),
    };
  });
}

function whileWorking(team: NeedyTeam, troubles: Troubles): Partial<Record<NeedKind, Found>> {
  const { status, reason } = team;
  if (status === 'stopped') return { out_of_time: reason?.startsWith(OUT_OF_TIME) && {} };
  const waitsFor = (cause: string): boolean => status === 'waiting' && reason === cause;
  const isStuck = status === 'stalled' || status === 'failed';
  const failedAgents = troubles.agents.filter((agent) => agent.status === 'failed');
  const [[approval], [task], [agent]] = [troubles.approvals, troubles.failedTasks, failedAgents];
  const outage = gravestOutage(troubles.agents);
  const base = badBaseOf(team);
  return {
    approval: approval && {
      keys: troubles.approvals.map(({ id }) => `${id}`),
      since: approval.createdAt.toISOString(),
    },
    budget: waitsFor('budget') && {},
    // A running team has a reason only while it lacks a worker.
    no_worker: status === 'running' && reason !== null && { detail: reason },
    outage: outage && { needsPerson: outage.needsPerson, detail: outage.message, since: outage.since },
    red_base: base && { needsPerson: isStoppedByBase(team), detail: base.reason },
    failed: status === 'failed' && { detail: reason },
    failed_task: task && {
      needsPerson: isStuck,
      keys: troubles.failedTasks.map(({ id }) => `${id}`),
      detail: `#${task.id} ${task.subject}`,
    },
    failed_agent: agent &&
      status !== 'failed' && {
        needsPerson: isStuck,
        keys: failedAgents.map(({ name }) => name),
        detail: [agent.name, agent.error].filter(Boolean).join(': '),
      },
    stalled: status === 'stalled' && !isStoppedByBase(team) && { detail: reason },
    paused: waitsFor('paused') && { needsPerson: false },
    external: waitsFor('external') && { needsPerson: false },
    timer: waitsFor('timer') && { needsPerson: false },
  };
}

function onDelivery(team: NeedyTeam): Partial<Record<NeedKind, Found>> {
  const { status, reason, forge, head, publishError } = team;
  const isDone = status === 'completed';
  const isOpen = forge?.pullRequest?.state === 'open';
  const isOver = status === 'stopped' || (Boolean(forge?.pullRequest) && !isOpen);
  // Work on a repository that was given by its URL is nowhere else until it is pushed.
  const isOwedToRemote = (team.settings.push || team.source.kind === 'url') && head.commit !== team.base;
  const red = redChecksOf(team);
  return {
    unpublished: publishError !== null && { detail: publishError },
    unpushed: isDone && !isOver && !publishError && isOwedToRemote && pushedHeadOf(team) !== head.commit && {},
    lost_work: isDone && reason !== null && !publishError && !forge?.ending?.error && { detail: reason },
    forge: !isOver && Boolean(forge?.error) && { needsPerson: isDone, detail: forge?.error },
    red_ci: !isOver &&
      red.length > 0 && {
        needsPerson: isDone,
        keys: red.map((name) => `${head.commit} ${name}`),
        detail: listSome(red, 5),
      },
    review: isDone && isOpen && { keys: [head.commit] },
  };
}
