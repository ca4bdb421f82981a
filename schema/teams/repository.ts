import { z } from 'zod';
import { namedObject, RequiredArgument } from '../basics/fields.ts';
import { AgentType } from '../project/agent-types.ts';
import { UpdateTeam } from './team-settings.ts';

export const InspectRepository = z.strictObject({
  repo: RequiredArgument.optional().describe('A path on the server, or a git URL. Without one, an empty repository.'),
  baseRef: RequiredArgument.optional().describe('The branch, tag or commit to read. By default, HEAD.'),
});
export type InspectRepository = z.infer<typeof InspectRepository>;

/** What a team that was made on a repository now could have. */
export const RepositoryFacts = namedObject('RepositoryFacts', {
  settings: UpdateTeam.nullable().describe(
    'What its `.muster.json` holds. Null when it has none, or one that cannot be used. Nothing in it has been checked for the rights that it gives.',
  ),
  problem: z.string().nullable().describe('Why its `.muster.json` cannot be used.'),
  agentTypes: z
    .array(AgentType.omit({ tools: true, readOnly: true }))
    .describe("What `leadType` and `review` can name: built in, the repository's, the server's and other vendors'."),
  isSandboxed: z.boolean().describe('Whether there are workers, and all of them run commands in a sandbox.'),
  includesFiles: z.boolean().describe('Whether `.worktreeinclude` would bring ignored files along from the checkout.'),
});
export type RepositoryFacts = z.infer<typeof RepositoryFacts>;
