import type { PermissionMode } from './fields.ts';

const BY_RIGHTS: PermissionMode[] = ['plan', 'dontAsk', 'default', 'acceptEdits', 'bypassPermissions'];

export const isStricter = (mode: PermissionMode, than: PermissionMode): boolean =>
  BY_RIGHTS.indexOf(mode) < BY_RIGHTS.indexOf(than);
