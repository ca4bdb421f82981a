const SCP_FORM = /^((?:[^@/]+@)?(?:\[[^\]/]+\]|[^:/]+)):(?!\/\/)\/?(.*)$/;

/** Null for a path, or anything else that names no host. */
export function parseRemote(remoteUrl: string): URL | null {
  const url = URL.parse(remoteUrl.replace(SCP_FORM, 'ssh://$1/$2'));
  return url?.hostname ? url : null;
}

/** A remote is the same over SSH and HTTP, for any user, and with `.git` or without. On a disk, those are two folders. */
function keyOf(repo: string): string {
  const url = parseRemote(repo);
  return url ? `${url.host.toLowerCase()} ${url.pathname.replace(/(\.git)?\/?$/, '')}` : repo;
}

/** The one of `repos` that `name` stands for. Callers go on with that one, so no spelling can lead anywhere else. */
export function findRepo(repos: readonly string[], name: string): string | undefined {
  const key = keyOf(name);
  return repos.find((repo) => repo === name) ?? repos.find((repo) => keyOf(repo) === key);
}
