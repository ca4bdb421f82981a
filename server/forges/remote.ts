// Tells from a git remote's address which forge it is on, and which repository it is there.
import type { ForgeRepository } from '../../schema/teams/forge.ts';
import type { ForgeSite } from './site.ts';

const OWNER_AND_NAME = /^\/([\w.-]+)\/([\w.-]+?)(?:\.git)?\/*$/;

const isHttp = ({ protocol }: URL): boolean => protocol === 'http:' || protocol === 'https:';
const plainHost = (host: string): string => host.toLowerCase().replace(/^(www|ssh)\.(?=github\.com$)/, '');
const subPathOf = (site: ForgeSite): string => new URL(site.host).pathname.replace(/\/$/, '');

/** SSH has a port of its own, and no sub-path. */
export function isOnSite(remote: URL, site: ForgeSite): boolean {
  const { host, hostname } = new URL(site.host);
  return isHttp(remote)
    ? plainHost(remote.host) === host && remote.pathname.startsWith(`${subPathOf(site)}/`)
    : plainHost(remote.hostname) === hostname;
}

/** Null when the remote's path is not that of a repository. */
export function repositoryAt(remote: URL, site: ForgeSite): ForgeRepository | null {
  const path = remote.pathname.slice(isHttp(remote) ? subPathOf(site).length : 0);
  const [, owner, name] = OWNER_AND_NAME.exec(path) ?? [];
  return owner && name && !/^\.\.?$/.test(name) ? { kind: site.kind, host: site.host, owner, name } : null;
}
