import { z } from 'zod';
import { namedObject } from '../basics/fields.ts';
import type { AgentProfile } from './agent-file.ts';

export const AgentType = namedObject('AgentType', {
  name: z.string().describe("What an agent's `type` or a task's `agentType` calls it."),
  description: z.string().describe('What it is for.'),
  tools: z.array(z.string()).describe('The tools that an agent of this type has.'),
  readOnly: z.boolean().describe('Whether it cannot change files. Such an agent is offered no task.'),
  source: z
    .enum(['built-in', 'personal', 'project', 'acp'])
    .describe(
      "Where it is defined: in Muster, in the user's own files, in the repository, or as another vendor's agent (`acp`).",
    ),
});
export type AgentType = z.infer<typeof AgentType>;

export interface AgentDefinition extends AgentType, Partial<Omit<AgentProfile, keyof AgentType>> {
  /** The stored version of its file. A built-in type has none. */
  fileId?: number;
}

const READING = [
  'Read',
  'Glob',
  'Grep',
  'Bash',
  'TaskOutput',
  'SendMessage',
  'ReportFindings',
  'WebFetch',
  'WebSearch',
  'ToolSearch',
];
const WORKING = [
  ...READING,
  ...['Write', 'Edit', 'NotebookEdit', 'Agent', 'TaskStop'],
  ...['TaskCreate', 'TaskGet', 'TaskList', 'TaskUpdate'],
  ...['Workflow', 'EnterWorktree', 'ExitWorktree'],
  ...['CronCreate', 'CronList', 'CronDelete', 'ScheduleWakeup'],
  ...['Skill', 'Memory'],
  ...['EnterPlanMode', 'ExitPlanMode', 'AskUserQuestion'],
];

const LOOKING = ['Read', 'Glob', 'Grep'];
const REVIEWING = [...LOOKING, 'Bash', 'TaskOutput'];

/** What a reviewer has of its type's tools: none that changes anything, or shows what another agent has said. */
export function toolsForReview(tools: string[]): string[] {
  const allowed = [...REVIEWING, 'WebFetch', 'WebSearch', 'ToolSearch'];
  return [...LOOKING, ...tools.filter((name) => allowed.includes(name))];
}

export const LEAD_TYPE: AgentDefinition = {
  name: 'lead',
  description: 'Leads a team.',
  tools: [...WORKING, 'TeamCreate', 'TeamDelete'],
  source: 'built-in',
  readOnly: false,
};

export const DEFAULT_TYPE = 'general-purpose';
export const GUIDE_TYPE = 'guide';
export const REVIEW_TYPE = 'Review';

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
  {
    name: REVIEW_TYPE,
    description: 'Reviews a change. Read-only.',
    tools: REVIEWING,
    source: 'built-in',
    readOnly: true,
  },
  {
    name: GUIDE_TYPE,
    description: "Answers questions about Muster from Muster's manual. Read-only.",
    tools: ['Read', 'Glob', 'Grep', 'SendMessage'],
    source: 'built-in',
    readOnly: true,
  },
];

export const ACP_PREFIX = 'acp:';

export const HOW_TO_ADD_ACP =
  'Another vendor\'s agent must be in MUSTER_ACP_AGENTS, or for acp:claude and acp:codex on the PATH, when Muster starts. See "muster doctor".';

export const isAcpType = (name: string): boolean => name.toLowerCase().startsWith(ACP_PREFIX);

/** Another vendor's agent has its own tools for files, commands and the web, and gets these of Muster's. */
const FOR_ACP = [
  ...['Agent', 'TaskOutput', 'TaskStop', 'SendMessage', 'ReportFindings'],
  ...['TaskCreate', 'TaskGet', 'TaskList', 'TaskUpdate'],
  ...['CronCreate', 'CronList', 'CronDelete', 'ScheduleWakeup'],
  ...['Skill', 'Memory', 'ExitPlanMode', 'AskUserQuestion'],
];

/** Those that a native agent in the same place would have. A reviewer has no one to reach or to wait for. */
export function toolsForAcp(role: { leads: boolean; reviews: boolean }, readOnly: boolean): string[] {
  if (role.leads) return [...FOR_ACP, 'TeamDelete'];
  if (role.reviews) return [];
  const native = readOnly ? READING : WORKING;
  return FOR_ACP.filter((name) => native.includes(name));
}

export function acpType(name: string, description = ''): AgentDefinition {
  return { name, description, tools: FOR_ACP, source: 'acp', readOnly: false };
}

/** Those of a type's tools that the model endpoint can serve. */
export function servedTools(tools: string[], { hasWebSearch }: { hasWebSearch: boolean }): string[] {
  return tools.filter((name) => hasWebSearch || name !== 'WebSearch');
}

export function findBuiltInType(name: string): AgentDefinition | undefined {
  return BUILT_IN_TYPES.find((type) => type.name.toLowerCase() === name.toLowerCase());
}
