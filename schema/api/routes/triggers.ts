import { z } from 'zod';
import { CreateTrigger, Trigger, UpdateTrigger } from '../../teams/trigger.ts';
import { listRoute, route } from './route.ts';

export const TRIGGER_ROUTES = {
  createTrigger: route('POST', '/v1/triggers', {
    access: 'admin',
    summary: 'Make a team and a pull request for each issue that gets a label',
    body: CreateTrigger,
    response: Trigger,
    created: true,
  }),
  listTriggers: listRoute('/v1/triggers', Trigger, { access: 'admin', summary: 'List triggers' }),
  getTrigger: route('GET', '/v1/triggers/{triggerId}', {
    access: 'admin',
    summary: 'Get a trigger',
    response: Trigger,
  }),
  updateTrigger: route('PATCH', '/v1/triggers/{triggerId}', {
    access: 'admin',
    summary: 'Change a trigger, for the teams that it makes from now on',
    body: UpdateTrigger,
    response: Trigger,
  }),
  deleteTrigger: route('DELETE', '/v1/triggers/{triggerId}', {
    access: 'admin',
    summary: 'Delete a trigger, and keep the teams that it made',
    response: z.null(),
  }),
};
