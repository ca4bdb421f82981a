import { bigint, customType, pgSchema, timestamp, uuid } from 'drizzle-orm/pg-core';
import type { z } from 'zod';
import { cleanText } from '../basics/text.ts';
import { withAddedFields } from '../stored.ts';

export const muster = pgSchema('muster');

/** Text from people, models and programs, cleaned on its way in so that no caller can forget to. */
export const prose = customType<{ data: string }>({ dataType: () => 'text', toDriver: cleanText });

/** JSON kept as its exact text: `jsonb` reorders keys, which would miss the prompt cache, and refuses NUL. */
export const json = customType<{ data: unknown; driverData: string }>({
  dataType: () => 'text',
  toDriver: (value) => JSON.stringify(value),
  fromDriver: (text) => JSON.parse(text),
});

/** The same, read through its schema, so that a row of an earlier release has today's fields. */
export const jsonOf = <Schema extends z.ZodType>(schema: Schema) =>
  customType<{ data: z.output<Schema>; driverData: string }>({
    dataType: () => 'text',
    toDriver: (value) => JSON.stringify(value),
    fromDriver: (text) => withAddedFields(schema, JSON.parse(text)),
  })();

export const time = () => timestamp({ withTimezone: true, precision: 3 });
export const bigNumber = () => bigint({ mode: 'number' });

/** Which server works on a row, and until when. See `store/upkeep/claims.ts`. */
export const claimColumns = () => ({ holder: uuid(), heldUntil: time() });
