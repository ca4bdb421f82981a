import { Agent } from './agent.ts';
import { TaskOutput, TaskStop } from './background-work.ts';
import { Bash } from './bash.ts';
import { ReportFindings } from './findings.ts';
import { Memory } from './memory.ts';
import { NotebookEdit } from './notebook-edit.ts';
import { AskUserQuestion, EnterPlanMode, ExitPlanMode } from './planning.ts';
import { Read } from './read.ts';
import { Glob, Grep } from './search.ts';
import { SendMessage } from './send-message.ts';
import { EnterWorktree, ExitWorktree } from './side-worktree.ts';
import { Skill } from './skill.ts';
import { TaskCreate, TaskGet, TaskList, TaskUpdate } from './tasks.ts';
import { TeamCreate, TeamDelete } from './team.ts';
import { CronCreate, CronDelete, CronList, ScheduleWakeup } from './time.ts';
import type { Tool } from './tool.ts';
import { ToolSearch } from './tool-search.ts';
import { WebFetch } from './web-fetch.ts';
import { WebSearch } from './web-search.ts';
import { Workflow } from './workflow.ts';
import { Edit, Write } from './write-and-edit.ts';

/** In the order in which requests declare them. */
export const TOOLS: readonly Tool[] = [
  ...[Read, Write, Edit, Glob, Grep, Bash],
  ...[Agent, TaskOutput, TaskStop],
  ...[SendMessage, TaskCreate, TaskGet, TaskList, TaskUpdate, TeamCreate, TeamDelete],
  ...[Skill, Memory],
  ...[EnterPlanMode, ExitPlanMode, AskUserQuestion],
  ...[Workflow, EnterWorktree, ExitWorktree, ReportFindings],
  ...[CronCreate, CronList, CronDelete, ScheduleWakeup],
  ...[NotebookEdit, WebFetch, WebSearch],
  ToolSearch,
];

export function findTool(name: string): Tool | undefined {
  return TOOLS.find((tool) => tool.name === (name === 'Task' ? 'Agent' : name));
}
