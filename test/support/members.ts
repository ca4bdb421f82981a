// Shorthands for tests of the team protocol.
import { expect } from 'vitest';

export const refusal = (text) => expect.objectContaining({ isError: true, text: expect.stringContaining(text) });
export const answer = (text) => expect.objectContaining({ isError: false, text: expect.stringContaining(text) });
export const problem = (status, code) => ({ status, body: { code } });

/** A model error that is not retried. */
export const FATAL = { status: 400, type: 'invalid_request_error', message: 'A scripted failure' };

export const hire = (team, name, fields = {}) => team.post('/agents', { name, ...fields });
export const start = (team, name, fields = {}) => hire(team, name, { prompt: 'Do your part.', ...fields });
export const send = (team, to, content, fields = {}) => team.post('/messages', { to, content, ...fields });
export const inbox = async (team, name) => (await team.get(`/agents/${name}/inbox`)).data;

export const becomes = (team, name, status) =>
  team.event('agent.status', ({ agent, data }) => agent === name && data.status === status);
export const waitsOn = (team, name, what) =>
  team.event('agent.status', ({ agent, data }) => agent === name && data.waitingOn === what);

/** The mail in a text that a model was sent. */
export const mailIn = (text) =>
  [...text.matchAll(/<team-mail from="([\w-]+)" type="(\w+)"[^>]*>\n([\s\S]*?)\n<\/team-mail>/g)].map(
    ([, from, type, content]) => ({ from, type, content }),
  );
