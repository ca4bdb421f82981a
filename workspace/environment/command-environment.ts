import { EVERY_HOST } from '../../schema/project/host-rule.ts';
import type { Environment } from '../process/program.ts';
import type { UserSettings } from './settings.ts';

/**
 * What a command can reach. The last three are the sandbox's own network: `private` has the allowed hosts, `public` has
 * every public one too, and `offline` has none.
 */
export type Confinement = 'unconfined' | 'machine' | 'public' | 'private' | 'offline';

export function confinementOf(isConfined: boolean, allowedHosts: string[], reachesPublic = false): Confinement {
  if (!isConfined) return 'unconfined';
  if (allowedHosts.includes(EVERY_HOST)) return 'machine';
  if (reachesPublic) return 'public';
  return allowedHosts.length === 0 ? 'offline' : 'private';
}

export const hasOwnNetwork = (confinement: Confinement): boolean =>
  confinement !== 'unconfined' && confinement !== 'machine';

/** These only keep programs from waiting for a person. */
export const UNATTENDED = { PAGER: 'cat', GIT_PAGER: 'cat', GIT_EDITOR: 'true', GIT_TERMINAL_PROMPT: '0' };

/** A package manager takes a host that is out of reach for an outage, and would try again for over a minute. */
export const NO_RETRIES = {
  npm_config_fetch_retries: '0',
  pnpm_config_fetch_retries: '0',
  YARN_HTTP_RETRY: '0',
  PIP_RETRIES: '0',
  UV_HTTP_RETRIES: '0',
  CARGO_NET_RETRY: '0',
};

/** Where no host can be reached. `uv run` builds a project again in each new worktree, and would ask the index first. */
export const OFFLINE = { UV_OFFLINE: '1' };

/** With no locale at all, as under cron, many programs take text for ASCII and fail on the rest. */
const FALLBACK_LOCALE = { LANG: 'C.UTF-8' };

/** All of a command's variables. The team's `own` come last, and so win. */
export function commandEnvironment(
  { variables, proxyVariables, unconfinedVariables }: UserSettings,
  confinement: Confinement,
  home: string,
  own: Record<string, string>,
): Environment {
  const hasLocale = ['LANG', 'LC_ALL', 'LC_CTYPE'].some((name) => name in variables || name in own);
  return {
    ...(!hasLocale && FALLBACK_LOCALE),
    ...variables,
    ...(!hasOwnNetwork(confinement) && proxyVariables),
    ...((confinement === 'private' || confinement === 'offline') && NO_RETRIES),
    ...(confinement === 'offline' && OFFLINE),
    ...(confinement === 'unconfined' && unconfinedVariables),
    HOME: home,
    ...UNATTENDED,
    ...own,
  };
}
