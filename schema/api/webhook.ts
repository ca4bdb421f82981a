import { z } from 'zod';
import { Name, namedObject, rowId, Time } from '../basics/fields.ts';
import { EVENT_DATA, type EventType } from './events.ts';

export const WEBHOOK_LIMITS = {
  /** Of one team, and of those for all teams. */
  webhooks: 100,
  loggedDeliveries: 1_000,
  /** With the first delay, short enough that even a receiver that hangs is tried again within ten seconds. */
  timeoutMs: 8_000,
  firstRetryMs: 1_000,
  longestRetryMs: 600_000,
} as const;

export const WebhookId = rowId('a webhook');

const EVENT_TYPES = Object.keys(EVENT_DATA) as EventType[];
const familyOf = (type: string): string => type.replace(/\..*/, '.*');

/** The types of event that a webhook's `events` stand for. */
export function typesSelectedBy(patterns: readonly string[] | null): EventType[] {
  return EVENT_TYPES.filter((type) => !patterns || [type, familyOf(type), '*'].some((each) => patterns.includes(each)));
}

export const CreateWebhook = z
  .strictObject({
    url: z.url({ protocol: /^https?$/, error: 'must be an http or https URL' }).max(2_000),
    events: z
      .array(z.enum([...new Set([...EVENT_TYPES, ...EVENT_TYPES.map(familyOf), '*'])]))
      .min(1)
      .max(200)
      .optional()
      .describe('Types of event, or families such as `task.*`. Without it, all.'),
  })
  .meta({ id: 'CreateWebhook' });
export type CreateWebhook = z.infer<typeof CreateWebhook>;

export const Webhook = namedObject('Webhook', {
  id: WebhookId,
  url: z.string().describe('Without its user and password.'),
  events: z.array(z.string()).nullable(),
  failures: z.int().describe('Attempts that have failed since the last one that succeeded.'),
  lastError: z.string().nullable(),
  retryAt: Time.nullable(),
  createdAt: Time,
});
export type Webhook = z.infer<typeof Webhook>;

export const NewWebhook = Webhook.extend({
  secret: z.string().describe('What requests are signed with. It cannot be read again.'),
}).meta({ id: 'NewWebhook' });
export type NewWebhook = z.infer<typeof NewWebhook>;

export const Delivery = namedObject('Delivery', {
  id: z.string(),
  messageId: z.string().describe('The `webhook-id` header, which is the same in each attempt.'),
  team: Name,
  seq: z.int(),
  type: z.string(),
  attempt: z.int(),
  delivered: z.boolean(),
  status: z.int().nullable().describe("The receiver's HTTP status, if it answered."),
  error: z.string().nullable(),
  durationMs: z.int(),
  at: Time,
});
export type Delivery = z.infer<typeof Delivery>;
