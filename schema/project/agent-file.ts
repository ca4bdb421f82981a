import { z } from 'zod';
import type { PermissionMode } from '../basics/fields.ts';

export const Effort = z.enum(['low', 'medium', 'high', 'xhigh', 'max']);
export type Effort = z.infer<typeof Effort>;

export type FolderSource = 'project' | 'personal';

export interface FileWarning {
  file: string;
  message: string;
}

/** What the front matter of an agent file says. */
export interface AgentProfile {
  name: string;
  description: string;
  /** Of its file, for warnings. */
  path?: string;
  tools: string[];
  /** Rules for what the agent, and whoever it starts, may not do. */
  deny: string[];
  /** The entries of `tools` that have patterns, or name MCP tools. */
  only: string[];
  model?: string;
  effort?: Effort;
  maxTurns?: number;
  permissionMode?: PermissionMode;
  /** The names of skills that it starts with. */
  skills?: string[];
  /** Its type has a memory of its own: one for each repository, or one for all. */
  memory?: 'project' | 'user';
}

export interface AgentFile {
  profile: AgentProfile;
  prompt: string;
}

/** One folder of agent files, read and understood. */
export interface AgentFolder {
  source: FolderSource;
  /** Changes whenever one of its files does. */
  version: string;
  files: AgentFile[];
  warnings: FileWarning[];
}

export const WRITING_TOOLS = ['Write', 'Edit', 'NotebookEdit', 'Bash'];

export const canWrite = ({ tools }: AgentProfile): boolean => tools.some((tool) => WRITING_TOOLS.includes(tool));

/** A file cannot take these from a teammate: without them it could not mail, finish a task or leave plan mode. */
export const MEMBER_TOOLS = ['SendMessage', 'TaskGet', 'TaskList', 'TaskUpdate', 'ExitPlanMode'];

export const AGENT_FILE_LIMITS = {
  rules: 200,
  /** The list of custom types in an agent's first turn. */
  listingChars: 8_000,
} as const;
