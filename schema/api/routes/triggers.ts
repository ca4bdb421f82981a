import { z } from 'zod';
import { CreateTrigger, Trigger, UpdateTrigger } from '../../teams/trigger.ts';
import { listRoute, route } from './route.ts';

export const TRIGGER_ROUTES = {
  createTrigger: route('POST', '/v1/triggers', {
    access: 'person',
    summary: 'Make a team and a pull request for each issue that gets a label',
    body: CreateTrigger,
    response: Trigger,
    created: true,
  }),
  listTriggers: listRoute('/v1/triggers', Trigger, { access: 'person', summary: 'List triggers' }),
  getTrigger: route('GET', '/v1/triggers/{triggerId}', {
    access: 'person',
    summary: 'Get a trigger',
    response: Trigger,
  }),
  updateTrigger: route('PATCH', '/v1/triggers/{triggerId}', {
    access: 'person',
    summary: 'Change a trigger, for the teams that it makes from now on',
    body: UpdateTrigger,
    response: Trigger,
  }),
  deleteTrigger: route('DELETE', '/v1/triggers/{triggerId}', {
    access: 'person',
    summary: 'Delete a trigger, and keep the teams that it made',
    response: z.null(),
  }),
};
