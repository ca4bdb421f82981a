import { z } from 'zod';
import { CreateWebhook, Delivery, NewWebhook, Webhook } from '../webhook.ts';
import { listRoute, route, TEAM } from './route.ts';

/** A webhook makes Muster connect to an address, so it is the admin's. */
export const WEBHOOK_ROUTES = {
  createTeamWebhook: route('POST', `${TEAM}/webhooks`, {
    access: 'admin',
    summary: "Send a team's events to a URL",
    body: CreateWebhook,
    response: NewWebhook,
    created: true,
  }),
  listTeamWebhooks: listRoute(`${TEAM}/webhooks`, Webhook, { access: 'admin', summary: "List a team's webhooks" }),
  getTeamWebhook: route('GET', `${TEAM}/webhooks/{webhookId}`, {
    access: 'admin',
    summary: "Get a team's webhook",
    response: Webhook,
  }),
  listTeamDeliveries: listRoute(`${TEAM}/webhooks/{webhookId}/deliveries`, Delivery, {
    access: 'admin',
    summary: "List the latest attempts of a team's webhook",
  }),
  deleteTeamWebhook: route('DELETE', `${TEAM}/webhooks/{webhookId}`, {
    access: 'admin',
    summary: "Delete a team's webhook",
    response: z.null(),
  }),

  createWebhook: route('POST', '/v1/webhooks', {
    access: 'admin',
    summary: "Send every team's events to a URL",
    body: CreateWebhook,
    response: NewWebhook,
    created: true,
  }),
  listWebhooks: listRoute('/v1/webhooks', Webhook, { access: 'admin', summary: 'List the webhooks for all teams' }),
  getWebhook: route('GET', '/v1/webhooks/{webhookId}', {
    access: 'admin',
    summary: 'Get a webhook for all teams',
    response: Webhook,
  }),
  listDeliveries: listRoute('/v1/webhooks/{webhookId}/deliveries', Delivery, {
    access: 'admin',
    summary: 'List the latest attempts of a webhook for all teams',
  }),
  deleteWebhook: route('DELETE', '/v1/webhooks/{webhookId}', {
    access: 'admin',
    summary: 'Delete a webhook for all teams',
    response: z.null(),
  }),
};
