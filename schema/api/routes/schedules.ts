import { z } from 'zod';
import {
  CreateMailSchedule,
  CreateTeamSchedule,
  MailSchedule,
  TeamSchedule,
  UpdateMailSchedule,
  UpdateTeamSchedule,
} from '../../teams/schedule.ts';
import { listRoute, route, TEAM } from './route.ts';

export const SCHEDULE_ROUTES = {
  createMailSchedule: route('POST', `${TEAM}/schedules`, {
    access: 'team',
    summary: 'Send a member mail at a time, or regularly',
    body: CreateMailSchedule,
    response: MailSchedule,
    created: true,
  }),
  listMailSchedules: listRoute(`${TEAM}/schedules`, MailSchedule, {
    access: 'team',
    summary: "List a team's schedules",
  }),
  getMailSchedule: route('GET', `${TEAM}/schedules/{scheduleId}`, {
    access: 'team',
    summary: "Get a team's schedule",
    response: MailSchedule,
  }),
  updateMailSchedule: route('PATCH', `${TEAM}/schedules/{scheduleId}`, {
    access: 'team',
    summary: "Change a team's schedule; what is not given stays",
    body: UpdateMailSchedule,
    response: MailSchedule,
  }),
  deleteMailSchedule: route('DELETE', `${TEAM}/schedules/{scheduleId}`, {
    access: 'team',
    summary: "Delete a team's schedule",
    response: z.null(),
  }),

  createTeamSchedule: route('POST', '/v1/schedules', {
    access: 'person',
    summary: 'Make a new team at a time, or regularly',
    body: CreateTeamSchedule,
    response: TeamSchedule,
    created: true,
  }),
  listTeamSchedules: listRoute('/v1/schedules', TeamSchedule, {
    access: 'person',
    summary: 'List the schedules that make teams',
  }),
  getTeamSchedule: route('GET', '/v1/schedules/{scheduleId}', {
    access: 'person',
    summary: 'Get a schedule that makes teams',
    response: TeamSchedule,
  }),
  updateTeamSchedule: route('PATCH', '/v1/schedules/{scheduleId}', {
    access: 'person',
    summary: 'Change a schedule that makes teams; what is not given stays',
    body: UpdateTeamSchedule,
    response: TeamSchedule,
  }),
  deleteTeamSchedule: route('DELETE', '/v1/schedules/{scheduleId}', {
    access: 'person',
    summary: 'Delete a schedule, and keep the teams that it made',
    response: z.null(),
  }),
};
