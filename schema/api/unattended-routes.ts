import { z } from 'zod';
import { PageQuery, pageOf } from '../basics/fields.ts';
import { CreateMailSchedule, CreateTeamSchedule, MailSchedule, TeamSchedule } from '../teams/schedule.ts';
import type { Route } from './routes.ts';
import { CreateWebhook, Delivery, NewWebhook, Webhook } from './webhook.ts';

const T = '/v1/teams/{team}';

/** The part of `API` for schedules and webhooks. A webhook makes Muster connect to an address, so it is the admin's. */
export const UNATTENDED_API = {
  createMailSchedule: {
    method: 'POST',
    path: `${T}/schedules`,
    access: 'team',
    summary: 'Send a member mail at a time, or regularly',
    body: CreateMailSchedule,
    response: MailSchedule,
    created: true,
  },
  listMailSchedules: {
    method: 'GET',
    path: `${T}/schedules`,
    access: 'team',
    summary: "List a team's schedules",
    query: PageQuery,
    response: pageOf(MailSchedule),
  },
  getMailSchedule: {
    method: 'GET',
    path: `${T}/schedules/{scheduleId}`,
    access: 'team',
    summary: "Get a team's schedule",
    response: MailSchedule,
  },
  deleteMailSchedule: {
    method: 'DELETE',
    path: `${T}/schedules/{scheduleId}`,
    access: 'team',
    summary: "Delete a team's schedule",
    response: z.null(),
  },

  createTeamSchedule: {
    method: 'POST',
    path: '/v1/schedules',
    access: 'admin',
    summary: 'Make a new team at a time, or regularly',
    body: CreateTeamSchedule,
    response: TeamSchedule,
    created: true,
  },
  listTeamSchedules: {
    method: 'GET',
    path: '/v1/schedules',
    access: 'admin',
    summary: 'List the schedules that make teams',
    query: PageQuery,
    response: pageOf(TeamSchedule),
  },
  getTeamSchedule: {
    method: 'GET',
    path: '/v1/schedules/{scheduleId}',
    access: 'admin',
    summary: 'Get a schedule that makes teams',
    response: TeamSchedule,
  },
  deleteTeamSchedule: {
    method: 'DELETE',
    path: '/v1/schedules/{scheduleId}',
    access: 'admin',
    summary: 'Delete a schedule, and keep the teams that it made',
    response: z.null(),
  },

  createTeamWebhook: {
    method: 'POST',
    path: `${T}/webhooks`,
    access: 'admin',
    summary: "Send a team's events to a URL",
    body: CreateWebhook,
    response: NewWebhook,
    created: true,
  },
  listTeamWebhooks: {
    method: 'GET',
    path: `${T}/webhooks`,
    access: 'admin',
    summary: "List a team's webhooks",
    query: PageQuery,
    response: pageOf(Webhook),
  },
  getTeamWebhook: {
    method: 'GET',
    path: `${T}/webhooks/{webhookId}`,
    access: 'admin',
    summary: "Get a team's webhook",
    response: Webhook,
  },
  listTeamDeliveries: {
    method: 'GET',
    path: `${T}/webhooks/{webhookId}/deliveries`,
    access: 'admin',
    summary: "List the latest attempts of a team's webhook",
    query: PageQuery,
    response: pageOf(Delivery),
  },
  deleteTeamWebhook: {
    method: 'DELETE',
    path: `${T}/webhooks/{webhookId}`,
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
