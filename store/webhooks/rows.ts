import { and, eq, gt, isNull, type SQL, sql } from 'drizzle-orm';
import { type Delivery, WEBHOOK_LIMITS, type Webhook } from '../../schema/api/webhook.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import type { Page, PageQuery } from '../../schema/basics/fields.ts';
import { withoutCredentials } from '../../schema/basics/text.ts';
import {
  type DeliveryRow,
  teams,
  type WebhookRow,
  webhookCursors,
  webhookDeliveries,
  webhooks,
} from '../../schema/tables/index.ts';
import { readPage, readPageById } from '../database/paging.ts';
import { findRow } from '../database/queries.ts';
import { type Database, only } from '../store.ts';

/** A team's id, or null for the webhooks that take every team's events. */
export type Scope = string | null;

const within = (scope: Scope, where?: SQL): SQL | undefined =>
  and(scope === null ? isNull(webhooks.teamId) : eq(webhooks.teamId, scope), where);

const noSuchWebhook = (id: number): MusterError => new MusterError('webhook_not_found', `There is no webhook ${id}.`);

export function webhookView({ id, url, events, failures, lastError, retryAt, createdAt }: WebhookRow): Webhook {
  return {
    id: String(id),
    url: withoutCredentials(url),
    events,
    failures,
    lastError,
    retryAt: retryAt?.toISOString() ?? null,
    createdAt: createdAt.toISOString(),
  };
}

/** It gets the events that come from now on. `tx` must be a transaction. */
export async function addWebhook(
  tx: Database,
  webhook: Pick<WebhookRow, 'teamId' | 'url' | 'events' | 'secret'>,
): Promise<WebhookRow> {
  const { teamId } = webhook;
  if ((await tx.$count(webhooks, within(teamId))) >= WEBHOOK_LIMITS.webhooks) {
    const whose = teamId === null ? 'all teams' : 'one team';
    throw new MusterError('limit_reached', `There can be ${WEBHOOK_LIMITS.webhooks} webhooks for ${whose}.`);
  }
  const row = only(await tx.insert(webhooks).values(webhook).returning());
  await tx.insert(webhookCursors).select(
    tx
      .select({ webhookId: sql<number>`${row.id}::bigint`.as('webhook_id'), teamId: teams.id, seq: teams.lastSeq })
      .from(teams)
      .where(teamId === null ? undefined : eq(teams.id, teamId))
      .for('key share'),
  );
  return row;
}

export async function readWebhook(db: Database, scope: Scope, id: number): Promise<WebhookRow> {
  const row = await findRow(db, webhooks, within(scope, eq(webhooks.id, id)));
  if (!row) throw noSuchWebhook(id);
  return row;
}

export function listWebhooks(db: Database, scope: Scope, page: PageQuery): Promise<Page<Webhook>> {
  return readPageById(db, webhooks, within(scope), page, webhookView);
}

export async function deleteWebhook(db: Database, scope: Scope, id: number): Promise<void> {
  const deleted = await db
    .delete(webhooks)
    .where(within(scope, eq(webhooks.id, id)))
    .returning({ id: webhooks.id });
  if (deleted.length === 0) throw noSuchWebhook(id);
}

function deliveryView({ webhookId: _, number, at, ...delivery }: DeliveryRow): Delivery {
  return { id: String(number), ...delivery, delivered: delivery.error === null, at: at.toISOString() };
}

export function listDeliveries(db: Database, { id }: WebhookRow, page: PageQuery): Promise<Page<Delivery>> {
  const select = (after: number, limit: number): Promise<DeliveryRow[]> =>
    db
      .select()
      .from(webhookDeliveries)
      .where(and(eq(webhookDeliveries.webhookId, id), gt(webhookDeliveries.number, after)))
      .orderBy(webhookDeliveries.number)
      .limit(limit);
  return readPage(page, select, ({ number }) => number, deliveryView);
}
