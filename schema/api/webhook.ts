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
    url: z
      .url({ protocol: /^https?$/, error: 'must be an http or https URL' })
      .max(2_000)
      .describe('Where each event is posted. A user and password in it are sent as Basic authentication.'),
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
  id: WebhookId.describe('What routes call it by.'),
  url: z.string().describe('Without its user and password.'),
  events: z.array(z.string()).nullable().describe('The types and families of event that it gets. Null for all.'),
  failures: z.int().describe('Attempts that have failed since the last one that succeeded.'),
  lastError: z.string().nullable().describe('Why the latest of those failed.'),
  retryAt: Time.nullable().describe('When the next attempt is due, after a failure.'),
  createdAt: Time.describe('When it was made.'),
});
export type Webhook = z.infer<typeof Webhook>;

export const NewWebhook = Webhook.extend({
  secret: z.string().describe('What requests are signed with. It cannot be read again.'),
}).meta({ id: 'NewWebhook' });
export type NewWebhook = z.infer<typeof NewWebhook>;

export const Delivery = namedObject('Delivery', {
  id: z.string().describe('Its number in the log of deliveries.'),
  messageId: z.string().describe('The `webhook-id` header, which is the same in each attempt.'),
  team: Name.describe('The team of the event.'),
  seq: z.int().describe("The event's `seq`."),
  type: z.string().describe("The event's type."),
  attempt: z.int().describe('Which try at this event it was, from 1.'),
  delivered: z.boolean().describe('Whether the receiver answered 2xx in time.'),
  status: z.int().nullable().describe("The receiver's HTTP status, if it answered."),
  error: z.string().nullable().describe('Why it failed.'),
  durationMs: z.int().describe('How long the request took.'),
  at: Time.describe('When it was made.'),
});
export type Delivery = z.infer<typeof Delivery>;
