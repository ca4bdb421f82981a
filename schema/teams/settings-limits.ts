// Which of a settings file's values a person's token may use, so that a client neither offers nor sends the others.

import { EVERY_HOST } from '../project/allowed-host.ts';
import { isStricter } from '../project/permission-mode.ts';
import type { PersonLimits } from './person.ts';
import { rulesBeyond } from './person-rules.ts';
import type { SettingsFile } from './settings-file.ts';
import type { Field } from './settings-rights.ts';

export interface Split {
  within: SettingsFile;
  beyond: SettingsFile;
}

/** A list may have entries on both sides. A token with no `limits` may use everything. */
export function splitByLimits(settings: SettingsFile, limits: PersonLimits | null | undefined): Split {
  if (!limits) return { within: settings, beyond: {} };
  const { allowedHosts = [], allowedTools = [], permissionMode, mcpServers = {}, maxBudgetUsd = 0 } = settings;
  const isGiven = (host: string): boolean => [EVERY_HOST, host].some((entry) => limits.allowedHosts.includes(entry));
  const isBeyond: Partial<Record<Field, boolean>> = {
    permissionMode: permissionMode !== undefined && isStricter(limits.permissionMode, permissionMode),
    maxBudgetUsd: (maxBudgetUsd ?? Infinity) > (limits.maxBudgetUsd ?? Infinity),
    mcpServers: Object.keys(mcpServers).length > 0 && !limits.mcpServers,
    push: Boolean(settings.push) && !limits.push,
    pullRequest: Boolean(settings.pullRequest) && !limits.push,
  };
  const part = (side: boolean): SettingsFile =>
    Object.fromEntries(Object.entries(settings).filter(([field]) => (isBeyond[field as Field] ?? false) === side));
  const [within, beyond] = [part(false), part(true)];
  const lists = [
    ['allowedHosts', allowedHosts, allowedHosts.filter((host) => !isGiven(host))],
    ['allowedTools', allowedTools, rulesBeyond(limits, allowedTools)],
  ] as const;
  for (const [field, entries, refused] of lists) {
    if (refused.length === 0) continue;
    beyond[field] = refused;
    if (refused.length === entries.length) delete within[field];
    else within[field] = entries.filter((entry) => !refused.includes(entry));
  }
  return { within, beyond };
}
