// Whoever wrote a repository wrote its settings file. This says which of its fields the user has to agree to.

import type { PermissionMode } from '../basics/fields.ts';
import { isStricter } from '../project/permission-mode.ts';
import type { SettingsFile } from './settings-file.ts';

export type Field = keyof SettingsFile;

/** A setting that is not listed here needs consent, so a new one is safe before anyone has thought about it. */
const HARMLESS: Field[] = [
  'description',
  'verifyOn',
  'verifyTimeoutMs',
  'onRedBase',
  'protectedPaths',
  'review',
  'setupInputs',
  'model',
  // CLAUDE.md can say as much.
  'appendSystemPrompt',
  'outputStyle',
  'askTools',
  'disallowedTools',
  'maxBudgetUsd',
  'maxTurns',
  'maxAgents',
  'shutdownTimeoutMs',
  'conflictTimeoutMs',
];

/** Without one of these a team may do less, and is checked no less. */
const DISPENSABLE: Field[] = ['allowedHosts', 'allowedTools', 'permissionMode', 'mcpServers', 'push', 'pullRequest'];

export const isDispensable = (field: Field): boolean => DISPENSABLE.includes(field);

export interface RightsContext {
  isSandboxed: boolean;
  /** The secrets that the user gives, in words. `setup` could send them anywhere, since it has the whole network. */
  secrets: string | null;
  /** The mode that the team would have without the file. */
  mode: PermissionMode;
}

const isEmpty = (value: unknown): boolean =>
  value === null || value === false || (typeof value === 'object' && Object.keys(value).length === 0);

export function fieldsThatWidenRights(settings: SettingsFile, { isSandboxed, secrets, mode }: RightsContext): Field[] {
  return (Object.keys(settings) as Field[]).filter((field) => {
    if (HARMLESS.includes(field) || isEmpty(settings[field])) return false;
    if (field === 'setup') return !isSandboxed || secrets !== null;
    if (field === 'verify') return !isSandboxed;
    return field !== 'permissionMode' || isStricter(mode, settings.permissionMode ?? mode);
  });
}
