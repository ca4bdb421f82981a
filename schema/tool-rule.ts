import { z } from 'zod';

const RULE = /^([\w-]+)(?:\((.+)\))?$/s;

export interface ParsedRule {
  tool: string;
  /** What stands between the parentheses; null covers every call of the tool. */
  pattern: string | null;
}

export function parseToolRule(rule: string): ParsedRule | null {
  const [, tool, pattern] = RULE.exec(rule.trim()) ?? [];
  if (tool === undefined) return null;
  return { tool: tool === 'Task' ? 'Agent' : tool, pattern: pattern === undefined || pattern === '*' ? null : pattern };
}

export const ToolRule = z
  .string()
  .max(10_000)
  .refine((rule) => {
    const parsed = parseToolRule(rule);
    return parsed !== null && (parsed.pattern === null || parsed.tool === 'Bash');
  }, 'must be the name of a tool, or a command pattern such as "Bash(npm test:*)"');
