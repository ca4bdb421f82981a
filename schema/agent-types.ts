import { z } from 'zod';
import { MusterError } from './errors.ts';

export const AgentType = z
  .object({ name: z.string(), description: z.string(), tools: z.array(z.string()), source: z.string() })
  .meta({ id: 'AgentType' });
export type AgentType = z.infer<typeof AgentType>;

export interface AgentDefinition extends AgentType {
  readOnly: boolean;
}

const READING = ['Read', 'Glob', 'Grep', 'Bash', 'SendMessage'];
const WORKING = [
  ...READING,
  ...['Write', 'Edit', 'Agent', 'TaskOutput', 'TaskStop'],
  ...['TaskCreate', 'TaskGet', 'TaskList', 'TaskUpdate'],
  ...['EnterPlanMode', 'ExitPlanMode', 'AskUserQuestion'],
];

export const LEAD_TYPE: AgentDefinition = {
  name: 'lead',
  description: 'Leads a team.',
  tools: [...WORKING, 'TeamCreate', 'TeamDelete'],
  source: 'built-in',
  readOnly: false,
};

export const DEFAULT_TYPE = 'general-purpose';

export const BUILT_IN_TYPES: readonly AgentDefinition[] = [
  {
    name: DEFAULT_TYPE,
    description: 'Changes code and runs commands.',
    tools: WORKING,
    source: 'built-in',
    readOnly: false,
  },
  {
    name: 'Explore',
    description: 'Finds and explains code. Read-only.',
    tools: READING,
    source: 'built-in',
    readOnly: true,
  },
  { name: 'Plan', description: 'Designs a change. Read-only.', tools: READING, source: 'built-in', readOnly: true },
];

export function findAgentType(name: string): AgentDefinition {
  const found = BUILT_IN_TYPES.find((type) => type.name.toLowerCase() === name.toLowerCase());
  if (found) return found;
  const known = BUILT_IN_TYPES.map((type) => type.name).join(', ');
  throw new MusterError('invalid_request', `There is no agent type "${name}". The types are: ${known}.`);
}
