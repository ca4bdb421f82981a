import { z } from 'zod';
import { Name, namedObject, rowId, Time } from '../basics/fields.ts';

export const TokenId = rowId('a token');

export const CreateToken = z
  .strictObject({
    team: Name.optional().describe('Without it, the token reaches every team.'),
    member: Name.optional().describe('The member of `team` that the token acts as.'),
    readOnly: z.boolean().optional(),
  })
  .refine(({ team, member }) => team !== undefined || member === undefined, {
    path: ['member'],
    message: 'needs a team',
  })
  .meta({ id: 'CreateToken' });
export type CreateToken = z.infer<typeof CreateToken>;

export const Token = namedObject('Token', {
  id: TokenId,
  team: Name.nullable(),
  member: Name.nullable(),
  readOnly: z.boolean(),
  createdAt: Time,
});
export type Token = z.infer<typeof Token>;

export const NewToken = Token.extend({
  token: z.string().describe('The secret. It is not stored, and cannot be read again.'),
}).meta({ id: 'NewToken' });

export const OwnAccess = namedObject('OwnAccess', {
  admin: z.boolean().describe('Whether this is the admin token.'),
  ...Token.pick({ team: true, member: true, readOnly: true }).shape,
  operations: z.array(z.string()).describe('The `operationId` of each route that it may call, on what it reaches.'),
});

/** Stands in for an event that a member's token may not read, so that `seq` still has no gap. */
export const WithheldEvent = namedObject('WithheldEvent', {
  seq: z.int(),
  type: z.literal('event.withheld'),
  at: Time,
  team: z.string(),
  data: z.object({}),
});
export type WithheldEvent = z.infer<typeof WithheldEvent>;

/** Who may call a route. Each level lets in those above it, and a read-only token gets no further than GET. */
export const ACCESS = {
  admin: 'the admin token',
  installation: 'a token for all teams',
  team: "the team's token",
  self: "the team's token, or that member's own",
  member: "the team's token, or a member's",
} as const;
export type Access = keyof typeof ACCESS;
