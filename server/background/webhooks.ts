import { typesSelectedBy, WEBHOOK_LIMITS } from '../../schema/api/webhook.ts';
import type { WebhookRow } from '../../schema/tables/index.ts';
import type { Signal } from '../../store/queue/bus.ts';
import type { Store } from '../../store/store.ts';
import { readEvents } from '../../store/teams/events.ts';
import type { Claim } from '../../store/upkeep/claims.ts';
import { repeat } from '../../store/upkeep/repeat.ts';
import {
  advanceCursor,
  nextSteps,
  readSubscriptions,
  recordAttempt,
  withWebhook,
} from '../../store/webhooks/backlog.ts';
import { withAnySignal } from '../../workspace/async/any-signal.ts';
import type { Services } from '../services.ts';
import { KeyedJobs } from './keyed-jobs.ts';
import { postSigned } from './webhook-request.ts';

/** For lost signals, and for the webhooks of a server that died. */
const POLL_MS = 2_000;
/** A timer may come a little before the database's clock does. */
const TIMER_SLACK_MS = 20;

/** Doubles, less up to a fifth, so that webhooks which failed together do not come back together. */
export function retryDelayMs(failures: number): number {
  const { firstRetryMs, longestRetryMs } = WEBHOOK_LIMITS;
  return Math.round(Math.min(firstRetryMs * 2 ** (failures - 1), longestRetryMs) * (1 - Math.random() / 5));
}

/** Sends events to webhooks until the server closes. */
export async function runWebhooks({ store, closing }: Services, leaseMs: number): Promise<void> {
  let known: { id: number; teamId: string | null; types: Set<string> }[] | null = null;
  const backingOff = new Set<number>();

  async function deliver(id: number): Promise<void> {
    if (backingOff.has(id)) return;
    await withWebhook(store, id, leaseMs, async (webhook, claim) => {
      const retryMs = await withAnySignal([closing, claim.lost], (signal) => catchUp(store, webhook, claim, signal));
      if (retryMs === null) return;
      backingOff.add(id);
      setTimeout(() => backingOff.delete(id) && deliveries.begin(id), retryMs + TIMER_SLACK_MS).unref();
    });
  }
  const deliveries = new KeyedJobs('delivering to a webhook', deliver, closing, store.log);

  async function look(): Promise<void> {
    const subscriptions = await readSubscriptions(store.db);
    known = subscriptions.map(({ id, teamId, events }) => ({ id, teamId, types: new Set(typesSelectedBy(events)) }));
    for (const { id, isDue } of subscriptions) if (isDue) deliveries.begin(id);
  }

  function onSignal(signal: Signal): void {
    if (signal.type === 'webhook-added') {
      known = null;
      look().catch((err: unknown) => store.log.debug({ err }, 'the webhooks will be read again'));
    }
    if (signal.type !== 'logged') return;
    for (const { id, teamId, types } of known ?? []) {
      if ((teamId ?? signal.teamId) === signal.teamId && signal.types.some((type) => types.has(type)))
        deliveries.begin(id);
    }
  }

  const unsubscribe = store.bus.subscribe('servers', onSignal);
  // Within one process no signal is lost, so the first webhook will announce itself.
  const poll = async (): Promise<void> => (store.mode === 'embedded' && known?.length === 0 ? undefined : look());
  await repeat({ name: 'looking for undelivered events', everyMs: POLL_MS, work: poll }, closing, store.log);
  unsubscribe();
  await deliveries.finished();
}

/** Sends a webhook's backlog, one event at a time. If one fails, it stops there and returns how long to wait. */
async function catchUp({ db }: Store, webhook: WebhookRow, claim: Claim, signal: AbortSignal): Promise<number | null> {
  let attempt = webhook.failures + 1;
  for (let steps = await nextSteps(db, webhook); steps.length > 0; steps = await nextSteps(db, webhook)) {
    for (const step of steps) {
      const { teamId, team, seq, isWanted } = step;
      const [event] = isWanted ? await readEvents(db, { id: teamId, name: team }, seq - 1, 1) : [];
      if (signal.aborted) return null;
      if (event) {
        const messageId = `evt_${teamId}_${seq}`;
        const startedAt = performance.now();
        const outcome = await postSigned(webhook, messageId, JSON.stringify(event), signal);
        // Breaking off is no fault of the receiver's.
        if (outcome.status === null && signal.aborted) return null;
        const durationMs = Math.round(performance.now() - startedAt);
        const retryMs = outcome.error === null ? null : retryDelayMs(attempt);
        const record = { messageId, team, seq, type: event.type, attempt, durationMs, ...outcome };
        if (!(await recordAttempt(db, claim, record, retryMs)) || retryMs !== null) return retryMs;
        attempt = 1;
      }
      await advanceCursor(db, webhook.id, step);
    }
  }
  return null;
}
