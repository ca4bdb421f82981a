import { z } from 'zod';
import { PageQuery, pageOf } from '../../basics/fields.ts';
import { CreateMailSchedule, CreateTeamSchedule, MailSchedule, TeamSchedule } from '../../teams/schedule.ts';
import { type Route, TEAM } from './route.ts';

export const SCHEDULE_ROUTES = {
  createMailSchedule: {
    method: 'POST',
    path: `${TEAM}/schedules`,
    access: 'team',
    summary: 'Send a member mail at a time, or regularly',
    body: CreateMailSchedule,
    response: MailSchedule,
    created: true,
  },
  listMailSchedules: {
    method: 'GET',
    path: `${TEAM}/schedules`,
    access: 'team',
    summary: "List a team's schedules",
    query: PageQuery,
    response: pageOf(MailSchedule),
  },
  getMailSchedule: {
    method: 'GET',
    path: `${TEAM}/schedules/{scheduleId}`,
    access: 'team',
    summary: "Get a team's schedule",
    response: MailSchedule,
  },
  deleteMailSchedule: {
    method: 'DELETE',
    path: `${TEAM}/schedules/{scheduleId}`,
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
} as const satisfies Record<string, Route>;
