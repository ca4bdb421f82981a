import { expect, test } from 'vitest';
import { apiBreaks } from './api-breaks.ts';
import { readRecorded } from './recordings.ts';

const released = readRecorded('0.1.0', 'openapi.json');

function breaksAfter(change) {
  const document = structuredClone(released);
  const { paths } = document;
  const { schemas } = document.components;
  const listEvents = paths['/v1/teams/{team}/events'].get;
  const events = listEvents.responses[200].content['application/json'].schema.properties.data.items.anyOf;
  const eventOf = (type) => events.find(({ properties }) => properties?.type.enum[0] === type);
  const parameter = (name) => listEvents.parameters.find((parameter) => parameter.name === name);
  const [asked, answered] = [schemas.CreateTeam.properties, schemas.Team.properties];
  change({ paths, schemas, listEvents, events, eventOf, parameter, asked, answered });
  return apiBreaks(released, document);
}

const drop = (list, item) => list.splice(list.indexOf(item), 1);
const set = Object.assign;

test.each([
  ['GET /v1/workers: is gone', ({ paths }) => delete paths['/v1/workers']],
  ['PATCH /v1/teams/{team}: is gone', ({ paths }) => delete paths['/v1/teams/{team}'].patch],
  ['is no longer called listEvents', ({ listEvents }) => set(listEvents, { operationId: 'events' })],
  ['events: needs more rights', ({ listEvents }) => set(listEvents, { 'x-access': 'team' })],
  ['/readyz: needs a token', ({ paths }) => set(paths['/readyz'].get, { security: [{ token: [] }] })],
  ['/readyz: 503: is gone', ({ paths }) => delete paths['/readyz'].get.responses[503]],
  ['query after: is gone', ({ listEvents, parameter }) => drop(listEvents.parameters, parameter('after'))],
  ['query after: is now required', ({ parameter }) => set(parameter('after'), { required: true })],
  ['query limit: has another default', ({ parameter }) => set(parameter('limit').schema, { default: 10 })],
  ['query limit: maximum is lower', ({ parameter }) => set(parameter('limit').schema, { maximum: 999 })],
  ['body: verify: is gone', ({ asked }) => delete asked.verify],
  ['body: repo: is now required', ({ schemas }) => set(schemas.CreateTeam, { required: ['repo'] })],
  ['body: verify: the type null is gone', ({ asked }) => set(asked.verify, { type: 'string' })],
  [
    'body: maxBudgetUsd: the type number is gone',
    ({ asked }) => set(asked.maxBudgetUsd, { type: ['integer', 'null'] }),
  ],
  ['body: verifyOn: end is gone', ({ asked }) => drop(asked.verifyOn.enum, 'end')],
  ['body: model: takes only listed values', ({ asked }) => set(asked.model, { enum: ['opus'] })],
  ['body: verify: minLength is higher', ({ asked }) => set(asked.verify, { minLength: 2 })],
  ['body: name: pattern has changed', ({ asked }) => set(asked.name, { pattern: '^[a-z]+$' })],
  ['body: allowedHosts: maxLength is lower', ({ asked }) => set(asked.allowedHosts.items, { maxLength: 9 })],
  ['body: env: *: maxLength is lower', ({ asked }) => set(asked.env.additionalProperties, { maxLength: 9 })],
  ['body: mcpServers: *: stdio is gone', ({ asked }) => asked.mcpServers.additionalProperties.oneOf.shift()],
  [
    'pause: needs a body',
    ({ paths }) =>
      set(paths['/v1/teams/{team}/pause'].post, { requestBody: paths['/v1/teams/{team}/tasks'].post.requestBody }),
  ],
  ['201: head: is gone', ({ answered }) => delete answered.head],
  ['201: head: can now be missing', ({ schemas }) => drop(schemas.Team.required, 'head')],
  ['201: head: can now be null', ({ answered }) => set(answered.head, { type: ['string', 'null'] })],
  ['201: turns: can now be number', ({ answered }) => set(answered.turns, { type: 'number' })],
  ['201: status: stalled is gone', ({ answered }) => drop(answered.status.enum, 'stalled')],
  ['201: usage: inputTokens: is gone', ({ schemas }) => delete schemas.Usage.properties.inputTokens],
  ['default: code: name_taken is gone', ({ schemas }) => drop(schemas.Problem.properties.code.enum, 'name_taken')],
  ['data: team.updated is gone', ({ events, eventOf }) => drop(events, eventOf('team.updated'))],
  [
    'team.verified: data: passed: is gone',
    ({ eventOf }) => delete eventOf('team.verified').properties.data.properties.passed,
  ],
  ['question is gone', ({ schemas }) => schemas.Approval.oneOf.pop()],
])('a break is found: %s', (line, change) => {
  expect(breaksAfter(change).join('\n')).toContain(line);
});

test('additions and wider inputs are no break', () => {
  const breaks = breaksAfter(({ paths, schemas, listEvents, events, eventOf, asked, answered }) => {
    paths['/v1/triggers'] = paths['/v1/workers'];
    listEvents.parameters.push({ name: 'type', in: 'query', required: false, schema: { type: 'string' } });
    listEvents.responses[202] = { description: 'Accepted' };
    set(paths['/v1/teams'].post, { 'x-access': 'installation', summary: 'In other words' });
    const { properties } = eventOf('team.status');
    events.unshift({ type: 'object', properties: { ...properties, type: { type: 'string', enum: ['team.new'] } } });
    set(asked, { added: { type: 'string' }, push: { anyOf: [asked.push, { type: 'object' }] } });
    set(asked.maxAgents, { type: ['number', 'null'], maximum: 1e9 });
    asked.verifyOn.enum.push('never');
    delete asked.name.pattern;
    set(answered, { added: { type: 'string' }, reason: { type: 'string' }, structuredOutput: { type: 'object' } });
    schemas.Team.required.push('added');
    answered.status.enum.push('archived');
  });
  expect(breaks).toEqual([]);
});
