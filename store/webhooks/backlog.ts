// A webhook has no queue of its own, only a cursor in each team's log. So a backlog of any length takes no room.

import { and, eq, isNull, lte, or, type SQL, sql } from 'drizzle-orm';
import { typesSelectedBy, WEBHOOK_LIMITS } from '../../schema/api/webhook.ts';
import { ifCode } from '../../schema/basics/errors.ts';
import {
  type DeliveryRow,
  events,
  teams,
  type WebhookRow,
  webhookCursors,
  webhookDeliveries,
  webhooks,
} from '../../schema/tables/index.ts';
import { findRow, queryRows } from '../database/queries.ts';
import type { Database, Store } from '../store.ts';
import { type Claim, whileClaiming } from '../upkeep/claims.ts';

const BATCH = 100;
const FOREIGN_KEY_VIOLATION = '23503';

const whereRested = or(isNull(webhooks.retryAt), lte(webhooks.retryAt, sql`now()`));

/** The teams whose log goes on past a webhook's cursor. */
const teamsAhead = (id: SQL, teamId: SQL): SQL => sql`
  select team.id, team.name, team.last_seq, coalesce(place.seq, 0) as passed
  from ${teams} team
  left join ${webhookCursors} place on place.webhook_id = ${id} and place.team_id = team.id
  where (${teamId} is null or team.id = ${teamId}) and team.last_seq > coalesce(place.seq, 0)`;

export type Subscription = Pick<WebhookRow, 'id' | 'teamId' | 'events'> & { isDue: boolean };

export function readSubscriptions(db: Database): Promise<Subscription[]> {
  const isBehind = sql`exists (${teamsAhead(sql`webhooks.id`, sql`webhooks.team_id`)})`;
  const isDue = sql<boolean>`${and(whereRested, isBehind)}`;
  return db.select({ id: webhooks.id, teamId: webhooks.teamId, events: webhooks.events, isDue }).from(webhooks);
}

/** Does nothing while the webhook backs off, or another server has it. */
export function withWebhook(
  store: Store,
  id: number,
  leaseMs: number,
  work: (webhook: WebhookRow, claim: Claim) => Promise<void>,
): Promise<void> {
  return whileClaiming(store, { table: webhooks, id, ready: whereRested, leaseMs }, async (claim) => {
    const webhook = await findRow(store.db, webhooks, claim.whereHeld);
    if (webhook) await work(webhook, claim);
  });
}

export interface Position {
  teamId: string;
  team: string;
  seq: number;
}

/** A place in a log to move to: an event to send, or the end of a log that has none which the webhook wants. */
export type Step = Position & { isWanted: boolean };

/** The oldest come first. Within a team `seq` decides, even if the clock was set back. */
export function nextSteps(db: Database, { id, teamId, events: patterns }: WebhookRow): Promise<Step[]> {
  return queryRows<Step>(
    db,
    sql`select ahead.id as "teamId", ahead.name as team,
               coalesce(wanted.seq, ahead.last_seq)::float8 as seq, wanted.seq is not null as "isWanted"
        from (${teamsAhead(sql`${id}::bigint`, sql`${teamId}::uuid`)}) ahead
        left join lateral (
          select seq, at from ${events}
          where team_id = ahead.id and seq > ahead.passed
            and type = any (string_to_array(${typesSelectedBy(patterns).join()}, ','))
          order by seq limit ${BATCH}
        ) wanted on true
        order by max(wanted.at) over (partition by ahead.id order by wanted.seq), ahead.id, wanted.seq
        limit ${BATCH}`,
  );
}

export async function advanceCursor(db: Database, webhookId: number, { teamId, seq }: Position): Promise<void> {
  // A cursor whose team or webhook has just been deleted needs no moving.
  await db
    .insert(webhookCursors)
    .values({ webhookId, teamId, seq })
    .onConflictDoUpdate({
      target: [webhookCursors.webhookId, webhookCursors.teamId],
      set: { seq: sql`greatest(${webhookCursors.seq}, excluded.seq)` },
    })
    .catch(ifCode([FOREIGN_KEY_VIOLATION], null));
}

export type Attempt = Omit<DeliveryRow, 'webhookId' | 'number' | 'at'>;

/** `retryMs` is null after a success. False when the webhook is no longer this server's to deliver. */
export async function recordAttempt(
  db: Database,
  { whereHeld }: Claim,
  attempt: Attempt,
  retryMs: number | null,
): Promise<boolean> {
  return db.transaction(async (tx) => {
    const [counted] = await tx
      .update(webhooks)
      .set({
        attempts: sql`${webhooks.attempts} + 1`,
        failures: retryMs === null ? 0 : attempt.attempt,
        lastError: attempt.error,
        retryAt: retryMs === null ? null : sql`now() + make_interval(secs => ${retryMs / 1000})`,
      })
      .where(whereHeld)
      .returning({ webhookId: webhooks.id, number: webhooks.attempts });
    if (!counted) return false;
    await tx.insert(webhookDeliveries).values({ ...attempt, ...counted });
    const isOld = lte(webhookDeliveries.number, counted.number - WEBHOOK_LIMITS.loggedDeliveries);
    await tx.delete(webhookDeliveries).where(and(eq(webhookDeliveries.webhookId, counted.webhookId), isOld));
    return true;
  });
}
