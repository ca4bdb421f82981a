import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BoardModel } from '../support/board-model.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { hire, inbox } from '../support/members.ts';

const muster = sharedMuster();
const MEMBERS = ['ann', 'bob', 'cy'];

const member = fc.constantFrom(...MEMBERS);
const id = fc.constantFrom('1', '2', '3', '4');
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const operation = (weight, kind, fields) => ({ weight, arbitrary: fc.tuple(fc.constant(kind), fc.record(fields)) });

const operations = fc.oneof(
  operation(4, 'create', { blockedBy: fc.uniqueArray(id, { maxLength: 1 }), owner: maybe(member) }),
  operation(4, 'claim', { owner: member, taskId: maybe(id) }),
  operation(8, 'update', { id, status: fc.constantFrom('pending', 'in_progress', 'completed', 'failed', 'deleted') }),
  operation(2, 'update', { id, owner: fc.option(member) }),
  operation(4, 'update', { id, addBlockedBy: fc.tuple(id) }),
  operation(2, 'update', { id, removeBlockedBy: fc.tuple(id) }),
  operation(5, 'send', { from: member, to: fc.constantFrom(...MEMBERS, '*'), content: fc.nat().map(String) }),
  operation(2, 'acknowledge', { name: member, position: fc.nat(2) }),
  operation(1, 'stop', { name: member }),
);

const perform = {
  create: (team, fields) => team.request('POST', '/tasks', { subject: 'Work', ...fields }),
  claim: (team, fields) => team.request('POST', '/tasks/claim', fields),
  update: (team, { id, ...fields }) => team.request('PATCH', `/tasks/${id}`, fields),
  send: (team, fields) => team.request('POST', '/messages', fields),
  stop: (team, { name }) => team.request('POST', `/agents/${name}/stop`, {}),
  async acknowledge(team, { name, position }) {
    const ids = (await inbox(team, name)).slice(position, position + 1).map(({ id }) => id);
    return team.request('POST', `/agents/${name}/inbox/ack`, { ids });
  },
};

test('random operations on the board and the mailboxes do what a simple model does', async () => {
  const property = fc.asyncProperty(fc.array(operations, { minLength: 30, maxLength: 50 }), async (steps) => {
    const team = await muster.team();
    for (const name of MEMBERS) await hire(team, name, { external: true });
    const model = new BoardModel(MEMBERS);

    for (const [kind, fields] of [['create', { blockedBy: [] }], ['create', { blockedBy: [] }], ...steps]) {
      const step = `${kind} ${JSON.stringify(fields)}`;
      expect((await perform[kind](team, fields)).status, step).toBe(model[kind](fields));
      if (kind === 'send' || kind === 'acknowledge') continue;
      expect(await team.list('/tasks'), step).toMatchObject(model.board);
      expect((await team.get()).status, step).toBe(model.status);
    }
    for (const name of MEMBERS) expect(await inbox(team, name)).toMatchObject(model.inboxes[name]);
    const events = await team.list('/events');
    expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
  });
  await fc.assert(property, { seed: 20_250_101, numRuns: 5, endOnFailure: true });
});
