import { z } from 'zod';
import { PermissionMode } from '../basics/fields.ts';
import { AllowedHost } from '../project/allowed-host.ts';
import { ToolRules } from '../project/tool-rule.ts';

export const Person = z
  .strictObject({
    name: z
      .string()
      .trim()
      .max(200)
      .refine((name) => !/[<>\p{Cc}\p{Cs}]/u.test(name), 'must be one line, with no "<" or ">"')
      // Git drops punctuation from the ends of a name, and refuses what is then empty.
      .refine((name) => /[\p{L}\p{N}]/u.test(name), 'must have a letter or a digit')
      .describe("The author of their teams' commits."),
    email: z
      .email({ pattern: z.regexes.html5Email, error: 'must be an email address' })
      .max(254)
      .describe('Tells one person from another, whatever its case. Tokens with one address share their teams.'),
  })
  .meta({ id: 'Person' });
export type Person = z.infer<typeof Person>;

export const keyOfPerson = ({ email }: Person): string => email.toLowerCase();

/** No member's name has a space, so this cannot pass for one. */
export const nameOfPerson = ({ name, email }: Person): string => `${name} <${email}>`;

export const PersonLimits = z.strictObject({
  maxBudgetUsd: z
    .number()
    .positive()
    .max(1_000_000)
    .nullable()
    .describe('The largest budget of one team, and that of a team that is given none. By default there is no limit.'),
  permissionMode: PermissionMode.exclude(['plan']).describe(
    'The widest mode of a team or an agent. The default is `acceptEdits`.',
  ),
  allowedHosts: z
    .array(AllowedHost)
    .max(1_000)
    .describe(
      "What a team's `allowedHosts` may hold, and what its `setup` reaches besides public hosts. By default, nothing.",
    ),
  allowedTools: ToolRules.describe(
    "The allow rules that may be set or remembered. A tool's bare name covers its patterns. By default, none.",
  ),
  push: z
    .boolean()
    .describe("Whether teams may push, read issues and open pull requests, with the server's credentials."),
  trustRepo: z.boolean().describe("Whether teams may use the repository's allow rules, hooks and MCP servers."),
  includeDirty: z
    .boolean()
    .describe("Whether teams may get the uncommitted and ignored files of the server's checkout."),
  acpAgents: z.boolean().describe("Whether teams may use other vendors' agents, whose commands can read their keys."),
  mcpServers: z
    .boolean()
    .describe('Whether teams may have `mcpServers`. Those run outside the sandbox, so this is as good as a shell.'),
  unsandboxed: z
    .boolean()
    .describe(
      'Whether teams may run on a worker with no sandbox, which is as good as a shell. The default is true only on a server with `MUSTER_SANDBOX=off`.',
    ),
});
export type PersonLimits = z.infer<typeof PersonLimits>;

export const DEFAULT_LIMITS: PersonLimits = {
  maxBudgetUsd: null,
  permissionMode: 'acceptEdits',
  allowedHosts: [],
  allowedTools: [],
  push: false,
  trustRepo: false,
  includeDirty: false,
  acpAgents: false,
  mcpServers: false,
  unsandboxed: false,
};

/** What the admin has given a person with one token. */
export interface Grant {
  person: Person;
  repos: string[];
  limits: PersonLimits;
}
