import { z } from 'zod';
import type { FileWarning } from './agent-file.ts';
import type { Hook } from './hook.ts';
import type { McpServers } from './mcp-server.ts';

const RULE = /^([\w*-]+)(?:\((.+)\))?$/s;

export interface ParsedRule {
  /** In lower case. It may hold `*`. */
  tool: string;
  /** What stands between the parentheses; null covers every call of the tool. */
  pattern: string | null;
}

const ALIASES = new Map([
  ['task', 'agent'],
  ['multiedit', 'edit'],
]);

/** Reads `Tool` or `Tool(pattern)`. */
export function parseToolRule(rule: string): ParsedRule | null {
  const [, name, pattern] = RULE.exec(rule.trim()) ?? [];
  if (name === undefined) return null;
  const tool = name.toLowerCase();
  return { tool: ALIASES.get(tool) ?? tool, pattern: pattern === undefined || pattern === '*' ? null : pattern };
}

export const ToolRule = z
  .string()
  .max(250_000)
  .refine((rule) => parseToolRule(rule) !== null, 'must be a rule such as "Edit", "Bash(npm test:*)" or "Read(.env)"');

export const ToolRules = z.array(ToolRule).max(10_000);

/** What a repository's `.claude/settings.json` says. */
export interface RepoRules {
  allow: string[];
  ask: string[];
  deny: string[];
  hooks: Hook[];
  /** From `.mcp.json`, with their variables still unfilled. */
  mcpServers: McpServers;
  /** What had to be left out of the parts that only a team with `trustRepo` uses. */
  warnings: FileWarning[];
}

/** What narrows an agent beyond its team's rules. Whoever it starts, directly or through a task, inherits them. */
export interface Restrictions {
  deny: string[];
  /**
   * Where one of these lists names a tool with patterns, that tool may be used only as they say. Where one
   * names MCP tools, no others may be used.
   */
  only: string[][];
  /** The MCP tools that its own file names, which it may use even if it is read-only. These are not inherited. */
  mcpTools?: string[];
}

export const NO_RESTRICTIONS: Restrictions = { deny: [], only: [] };
