import { index, integer, primaryKey, text, uuid } from 'drizzle-orm/pg-core';
import { bigNumber, claimColumns, json, muster, prose, time } from './columns.ts';
import { teamReference, teams } from './teams.ts';

export const webhooks = muster.table(
  'webhooks',
  {
    id: bigNumber().primaryKey().generatedByDefaultAsIdentity(),
    /** Null takes every team's events. */
    teamId: uuid().references(() => teams.id, { onDelete: 'cascade' }),
    url: text().notNull(),
    events: json().$type<string[]>(),
    /** Signing needs the secret itself, so it cannot be kept as a hash. */
    secret: text().notNull(),
    ...claimColumns(),
    attempts: bigNumber().notNull().default(0),
    failures: integer().notNull().default(0),
    lastError: prose(),
    retryAt: time(),
    createdAt: time().notNull().defaultNow(),
  },
  (table) => [index().on(table.teamId)],
);
export type WebhookRow = typeof webhooks.$inferSelect;

const webhookReference = () =>
  bigNumber()
    .notNull()
    .references(() => webhooks.id, { onDelete: 'cascade' });

/** How far a webhook has got in a team's log. A team with no row is newer than the webhook, which starts at 0. */
export const webhookCursors = muster.table(
  'webhook_cursors',
  { webhookId: webhookReference(), teamId: teamReference(), seq: bigNumber().notNull() },
  (table) => [primaryKey({ columns: [table.webhookId, table.teamId] }), index().on(table.teamId)],
);

/** A webhook's latest attempts. */
export const webhookDeliveries = muster.table(
  'webhook_deliveries',
  {
    webhookId: webhookReference(),
    number: bigNumber().notNull(),
    messageId: text().notNull(),
    team: text().notNull(),
    seq: bigNumber().notNull(),
    type: text().notNull(),
    attempt: integer().notNull(),
    status: integer(),
    error: prose(),
    durationMs: integer().notNull(),
    at: time().notNull().defaultNow(),
  },
  (table) => [primaryKey({ columns: [table.webhookId, table.number] })],
);
export type DeliveryRow = typeof webhookDeliveries.$inferSelect;
