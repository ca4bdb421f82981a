import { boolean, index, text, uuid } from 'drizzle-orm/pg-core';
import { Person, PersonLimits } from '../teams/person.ts';
import { bigNumber, json, jsonOf, muster, time } from './columns.ts';
import { teams } from './teams.ts';

export const tokens = muster.table(
  'tokens',
  {
    id: bigNumber().primaryKey().generatedByDefaultAsIdentity(),
    /** SHA-256 of the secret, which is too random to need a slow hash. */
    hash: text().notNull().unique(),
    teamId: uuid().references(() => teams.id, { onDelete: 'cascade' }),
    member: text(),
    readOnly: boolean().notNull(),
    /** A person's token has all three, and any other has none. */
    person: jsonOf(Person),
    repos: json().$type<string[]>(),
    limits: jsonOf(PersonLimits),
    /** The hashed idempotency key that made it, and the salt of its secret, for as long as that key lasts. */
    requestHash: text().unique(),
    salt: text(),
    createdAt: time().notNull().defaultNow(),
    revokedAt: time(),
  },
  (table) => [index().on(table.teamId)],
);
export type TokenRow = typeof tokens.$inferSelect;
