import { z } from 'zod';
import { PageQuery, pageOf } from '../../basics/fields.ts';
import { CreateWebhook, Delivery, NewWebhook, Webhook } from '../webhook.ts';
import { type Route, TEAM } from './route.ts';

/** A webhook makes Muster connect to an address, so it is the admin's. */
export const WEBHOOK_ROUTES = {
  createTeamWebhook: {
    method: 'POST',
    path: `${TEAM}/webhooks`,
    access: 'admin',
    summary: "Send a team's events to a URL",
    body: CreateWebhook,
    response: NewWebhook,
    created: true,
  },
  listTeamWebhooks: {
    method: 'GET',
    path: `${TEAM}/webhooks`,
    access: 'admin',
    summary: "List a team's webhooks",
    query: PageQuery,
    response: pageOf(Webhook),
  },
  getTeamWebhook: {
    method: 'GET',
    path: `${TEAM}/webhooks/{webhookId}`,
    access: 'admin',
    summary: "Get a team's webhook",
    response: Webhook,
  },
  listTeamDeliveries: {
    method: 'GET',
    path: `${TEAM}/webhooks/{webhookId}/deliveries`,
    access: 'admin',
    summary: "List the latest attempts of a team's webhook",
    query: PageQuery,
    response: pageOf(Delivery),
  },
  deleteTeamWebhook: {
    method: 'DELETE',
    path: `${TEAM}/webhooks/{webhookId}`,
    access: 'admin',
    summary: "Delete a team's webhook",
    response: z.null(),
  },

  createWebhook: {
    method: 'POST',
    path: '/v1/webhooks',
    access: 'admin',
    summary: "Send every team's events to a URL",
    body: CreateWebhook,
    response: NewWebhook,
    created: true,
  },
  listWebhooks: {
    method: 'GET',
    path: '/v1/webhooks',
    access: 'admin',
    summary: 'List the webhooks for all teams',
    query: PageQuery,
    response: pageOf(Webhook),
  },
  getWebhook: {
    method: 'GET',
    path: '/v1/webhooks/{webhookId}',
    access: 'admin',
    summary: 'Get a webhook for all teams',
    response: Webhook,
  },
  listDeliveries: {
    method: 'GET',
    path: '/v1/webhooks/{webhookId}/deliveries',
    access: 'admin',
    summary: 'List the latest attempts of a webhook for all teams',
    query: PageQuery,
    response: pageOf(Delivery),
  },
  deleteWebhook: {
    method: 'DELETE',
    path: '/v1/webhooks/{webhookId}',
    access: 'admin',
    summary: 'Delete a webhook for all teams',
    response: z.null(),
  },
} as const satisfies Record<string, Route>;
