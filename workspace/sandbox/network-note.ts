import { listSome } from '../../schema/basics/text.ts';

/** What programs say of a host out of reach, and a source file or a passing test hardly does. */
const UNREACHED =
  /getaddrinfo (EAI_AGAIN|ENOTFOUND) \S|Could(n't| not) resolve host|failure in name resolution|dial tcp: lookup|dns error:/i;

/**
 * The same, where the command has failed. Without retries, pip says only that it found no versions. Only whole words
 * count, since "FileNotFoundError" has ENOTFOUND in it.
 */
const PERHAPS_UNREACHED =
  /\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH|Network is unreachable|ECONNREFUSED|Connection refused|Could(n't| not) connect|Failed to connect|Unknown ?Host(Exception)?|from versions: none|transfer failed for)\b/i;

/** How Node, curl, git and Go name a host that they could not look up. */
const UNRESOLVED =
  /(?:getaddrinfo (?:EAI_AGAIN|ENOTFOUND)|Could not resolve host:|dial tcp: lookup) ([\w-]+(?:\.[\w-]+)*)/g;

export const unresolvedHosts = (output: string): string[] =>
  [...output.matchAll(UNRESOLVED)].flatMap(([, host]) => host ?? []);

const OPENINGS = { public: "[A colleague's setup reaches public hosts", private: '[The sandbox reaches only' };

export const isNetworkNote = (line: string): boolean => Object.values(OPENINGS).some((words) => line.startsWith(words));

export interface NetworkUse {
  allowedHosts: string[];
  /** It is a colleague's `setup`. */
  reachesPublic?: boolean;
  /** What the sandbox refused while the command ran. */
  refused: string[];
  output: string;
  hasSucceeded: boolean;
}

/** The cause and the remedy, for a command that seems to have wanted more network. `npm ci | tail` succeeds, too. */
export function networkNote({ allowedHosts, reachesPublic, refused, output, hasSucceeded }: NetworkUse): string | null {
  const isUnreached = UNREACHED.test(output) || (!hasSucceeded && PERHAPS_UNREACHED.test(output));
  if (refused.length === 0 && !isUnreached) return null;
  const what = refused.length > 0 ? ` It refused ${listSome(refused)}.` : '';
  if (reachesPublic) {
    return (
      `${OPENINGS.public}, and only through the proxy in HTTPS_PROXY.${what} ` +
      'For a private host, or a program that uses no proxy, the admin can allow the host, ' +
      'with `muster run --resume TEAM --allow-host HOST`.]'
    );
  }
  return (
    `${OPENINGS.private} the team's allowedHosts: ${listSome(allowedHosts) || 'none'}.${what} ` +
    "If the command needs another host, trying again will not help. Downloads belong in the team's setup; " +
    'or a person can allow a host, with `muster run --resume TEAM --allow-host HOST`.]'
  );
}
