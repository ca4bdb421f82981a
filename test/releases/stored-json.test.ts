import { expect, test } from 'vitest';
import { z } from 'zod';
import { withAddedFields } from '../../schema/stored.ts';
import { teams } from '../../schema/tables/index.ts';
import { Team } from '../../schema/teams/team.ts';
import { DEFAULT_SETTINGS } from '../../schema/teams/team-settings.ts';

test('stored settings get the default of each that they lack, and keep what today would refuse', () => {
  const stored = { verify: 'make test', maxAgents: 0, retired: true };
  const read = teams.settings.mapFromDriverValue(JSON.stringify(stored));
  expect(read).toEqual({ ...DEFAULT_SETTINGS, ...stored });
  expect(read.allowedTools).not.toBe(DEFAULT_SETTINGS.allowedTools);
});

test('a team in a stored event gets them too', () => {
  expect(withAddedFields(Team, { name: 'old' })).toMatchObject({ ...DEFAULT_SETTINGS, name: 'old' });
});

test('any other missing field is empty, at any depth', () => {
  const Added = z.object({
    reason: z.string().nullable(),
    flags: z.array(z.string()),
    vars: z.record(z.string(), z.string()),
    signed: z.boolean(),
    tries: z.int().default(1),
    note: z.string().nullable().optional(),
  });
  const added = { reason: null, flags: [], vars: {}, signed: false, tries: 1 };
  const Stored = z.object({
    list: z.array(Added),
    byName: z.record(z.string(), Added.nullable()),
    either: z.discriminatedUnion('kind', [z.object({ kind: z.literal('a') }), Added.extend({ kind: z.literal('b') })]),
  });
  const stored = { list: [{}, { reason: 'kept' }], byName: { one: {}, none: null }, either: { kind: 'b' } };
  const before = structuredClone(stored);
  expect(withAddedFields(Stored, stored)).toStrictEqual({
    list: [added, { ...added, reason: 'kept' }],
    byName: { one: added, none: null },
    either: { kind: 'b', ...added },
  });
  expect(stored).toEqual(before);
});

test('what is stored keeps its order, and is not copied when it is whole', () => {
  const Stored = z.object({ a: z.int(), added: z.boolean(), b: z.array(z.object({})) });
  expect(JSON.stringify(withAddedFields(Stored, { b: [], a: 1 }))).toBe('{"b":[],"a":1,"added":false}');
  const whole = { b: [{}], a: 1, added: true };
  expect(withAddedFields(Stored, whole)).toBe(whole);
});
