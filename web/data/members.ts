// schema/agents/agent.ts would bring zod into the bundle. The types hold these copies to its values.
import type * as schema from '../../schema/agents/agent.ts';

export const USER: typeof schema.USER = 'user';
export const LEAD: typeof schema.LEAD = 'team-lead';
