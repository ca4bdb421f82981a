// These modules would bring zod into the bundle. The types hold these copies to their values.
import type * as schema from '../../schema/agents/agent.ts';
import type * as types from '../../schema/project/agent-types.ts';

export const USER: typeof schema.USER = 'user';
export const LEAD: typeof schema.LEAD = 'team-lead';
export const ACP_PREFIX: typeof types.ACP_PREFIX = 'acp:';
