import type { CreateWebhook, NewWebhook } from '../../schema/api/webhook.ts';
import type { WebhookRow } from '../../schema/tables/index.ts';
import type { Database } from '../../store/store.ts';
import { onceWithoutTeam } from '../../store/transaction/idempotency.ts';
import {
  addWebhook,
  deleteWebhook,
  listDeliveries,
  listWebhooks,
  readWebhook,
  type Scope,
  webhookView,
} from '../../store/webhooks/rows.ts';
import { newWebhookSecret } from '../background/webhook-request.ts';
import { type Call, changeTeam, type Handlers, teamList, teamOf } from '../http/handler.ts';
import type { Services } from '../services.ts';

type OneWebhook = Pick<Call<'getWebhook'>, 'store' | 'params'>;

async function add(tx: Database, teamId: Scope, { url, events }: CreateWebhook): Promise<NewWebhook> {
  const row = await addWebhook(tx, {
    teamId,
    url: new URL(url).href,
    events: events ?? null,
    secret: newWebhookSecret(),
  });
  return { ...webhookView(row), secret: row.secret };
}

function signalAdded({ store }: Services, webhook: NewWebhook): NewWebhook {
  store.bus.publish('servers', { type: 'webhook-added' });
  return webhook;
}

const read = ({ store, params }: OneWebhook, scope: Scope): Promise<WebhookRow> =>
  readWebhook(store.db, scope, Number(params.webhookId));

const remove = ({ store, params }: OneWebhook, scope: Scope): Promise<null> =>
  deleteWebhook(store.db, scope, Number(params.webhookId)).then(() => null);

export const webhookHandlers = {
  createWebhook: async (call) =>
    signalAdded(call, await onceWithoutTeam(call.store.db, call.requestKey, (tx) => add(tx, null, call.body))),
  listWebhooks: ({ store, query }) => listWebhooks(store.db, null, query),
  getWebhook: async (call) => webhookView(await read(call, null)),
  deleteWebhook: (call) => remove(call, null),
  listDeliveries: async (call) => listDeliveries(call.store.db, await read(call, null), call.query),

  createTeamWebhook: async (call) =>
    signalAdded(call, await changeTeam(call, (tx) => add(tx.sharedDb, tx.team.id, call.body))),
  listTeamWebhooks: teamList(listWebhooks),
  getTeamWebhook: async (call) => webhookView(await read(call, (await teamOf(call)).id)),
  deleteTeamWebhook: async (call) => remove(call, (await teamOf(call)).id),
  listTeamDeliveries: async (call) =>
    listDeliveries(call.store.db, await read(call, (await teamOf(call)).id), call.query),
} satisfies Partial<Handlers>;
