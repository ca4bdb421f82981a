import { z } from 'zod';
import { Name, namedObject, RequiredLine, rowId, Time } from '../basics/fields.ts';
import { Person, PersonLimits } from '../teams/person.ts';

export const TokenId = rowId('a token');

export const CreateToken = z
  .strictObject({
    team: Name.optional().describe('Without it, the token reaches every team.'),
    member: Name.optional().describe('The member of `team` that the token acts as.'),
    readOnly: z.boolean().optional().describe('Whether it is kept from changing anything.'),
    person: Person.optional().describe('A colleague, who makes teams and reaches only their own.'),
    repos: z
      .array(RequiredLine.refine((repo) => !/[\p{Cc}\p{Cs}]/u.test(repo), 'must be a path or a URL'))
      .min(1)
      .max(100)
      .optional()
      .describe('The repositories on which `person` makes teams: paths on the server, or git URLs.'),
    limits: PersonLimits.partial().optional().describe('What `person` may do. A switch that is left out is off.'),
  })
  .refine(({ person, team }) => !person || team === undefined, { path: ['team'], message: 'cannot go with a person' })
  .refine(({ person, repos }) => !person || repos, { path: ['repos'], message: 'a person needs at least one' })
  .refine(({ person, repos, limits }) => person || !(repos || limits), {
    path: ['person'],
    message: 'is needed for repos and limits',
  })
  .refine(({ team, member }) => team !== undefined || member === undefined, {
    path: ['member'],
    message: 'needs a team',
  })
  .meta({ id: 'CreateToken' });
export type CreateToken = z.infer<typeof CreateToken>;

export const Token = namedObject('Token', {
  id: TokenId.describe('What routes call it by. It is not the secret.'),
  team: Name.nullable().describe('The one team that it reaches. Null if it is not tied to one.'),
  member: Name.nullable().describe('The member of that team that it acts as.'),
  readOnly: z.boolean().describe('Whether it is kept from changing anything.'),
  person: Person.nullable().describe("Null unless it is a person's token, as are `repos` and `limits`."),
  repos: z.array(z.string()).nullable().describe('The repositories on which the person makes teams.'),
  limits: z.object(PersonLimits.shape).nullable().describe('What the person may do.'),
  createdAt: Time.describe('When it was made.'),
});
export type Token = z.infer<typeof Token>;

export const NewToken = Token.extend({
  token: z.string().describe('The secret. It is not stored, and cannot be read again.'),
}).meta({ id: 'NewToken' });

export const OwnAccess = namedObject('OwnAccess', {
  admin: z.boolean().describe('Whether this is the admin token.'),
  ...Token.pick({ team: true, member: true, readOnly: true, person: true, repos: true, limits: true }).shape,
  operations: z.array(z.string()).describe('The `operationId` of each route that it may call, on what it reaches.'),
});

/** Stands in for an event that a member's token may not read, so that `seq` still has no gap. */
export const WithheldEvent = namedObject('WithheldEvent', {
  seq: z.int().describe('That of the event which it stands in for.'),
  type: z.literal('event.withheld').describe('An event that this token may not read.'),
  at: Time.describe('When it happened.'),
  team: z.string().describe("The team's name."),
  data: z.object({}).describe('Always empty.'),
});
export type WithheldEvent = z.infer<typeof WithheldEvent>;

/**
 * Who may call a route. Each level lets in those above it, and a read-only token gets no further than GET. A person's
 * token is the exception: besides `person` and `any`, it passes only where the path names a team of theirs.
 */
export const ACCESS = {
  admin: 'the admin token',
  person: "the admin token, or a person's",
  installation: 'a token for all teams',
  team: "the team's token",
  self: "the team's token, or that member's own",
  member: "the team's token, or a member's",
  any: 'a token',
} as const;
export type Access = keyof typeof ACCESS;
