import type { PermissionMode } from '../basics/fields.ts';

const BY_RIGHTS: PermissionMode[] = ['plan', 'dontAsk', 'default', 'acceptEdits', 'bypassPermissions'];

export const isStricter = (mode: PermissionMode, than: PermissionMode): boolean =>
  BY_RIGHTS.indexOf(mode) < BY_RIGHTS.indexOf(than);

/** Ends the reason for a denial that another mode would have put to a person. */
export const NO_ONE_IS_ASKED = 'in dontAsk mode no one is asked';
