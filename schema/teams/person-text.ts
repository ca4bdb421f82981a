// A person's limits in words, for the page and the command line alike.
import type { PersonLimits } from './person.ts';

type Switch = { [Name in keyof PersonLimits]: PersonLimits[Name] extends boolean ? Name : never }[keyof PersonLimits];

/** Each goes on from "Their teams may". */
export const SWITCHES: Record<Switch, string> = {
  push: "push, read issues and open pull requests with the server's account",
  trustRepo: "use the repository's allow rules, hooks and MCP servers",
  includeDirty: "get the uncommitted and ignored files of the server's checkout",
  acpAgents: "use other vendors' agents, and so read their keys",
  mcpServers: 'add MCP servers, which is as good as a shell on the worker',
  unsandboxed: 'run with no sandbox, which is as good as a shell on the worker',
};

const MODES: Record<PersonLimits['permissionMode'], string> = {
  dontAsk: 'do only what needs no approval',
  default: 'edit files and run commands after asking',
  acceptEdits: 'edit files and run sandboxed commands without asking',
  bypassPermissions: 'make any call without asking',
};

export const SWITCH_NAMES = Object.keys(SWITCHES) as Switch[];

export function limitsInWords(limits: PersonLimits): string[] {
  const { maxBudgetUsd, permissionMode, allowedHosts, allowedTools } = limits;
  return [
    maxBudgetUsd === null ? 'spend any amount' : `spend up to $${maxBudgetUsd} each`,
    MODES[permissionMode],
    ...(allowedHosts.length > 0 ? [`reach ${allowedHosts.join(', ')}`] : []),
    ...(allowedTools.length > 0 ? [`allow ${allowedTools.join(', ')}`] : []),
    ...SWITCH_NAMES.filter((name) => limits[name]).map((name) => SWITCHES[name]),
  ];
}

export function reachInWords(token: {
  team: string | null;
  member: string | null;
  readOnly: boolean;
  repos: string[] | null;
}): string {
  const { team, member, readOnly, repos } = token;
  const teams = team === null ? 'every team' : `${member === null ? '' : `member ${member} of `}team ${team}`;
  const reach = repos ? `their own teams on ${repos.join(', ')}` : teams;
  return readOnly ? `${reach}, read-only` : reach;
}
