import { hash, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import { MusterError, systemCode } from '../../schema/basics/errors.ts';
import { withoutCredentials } from '../../schema/basics/text.ts';
import type { GitIdentity, Snapshot, Source } from '../../schema/teams/files.ts';
import { withTimeout } from '../async/timeout.ts';
import { Git, GitError, MUSTER_IDENTITY } from '../git/git.ts';
import type { BareRepo } from '../hub/bare-repo.ts';
import type { Environment } from '../process/program.ts';
import { promisorsOf, withWholeHistory } from './partial-clone.ts';

export const GIT_URL = /^(?:(?:https?|ssh|git):\/\/[^\s-]|file:\/\/\/|[\w][\w.-]*@[\w][\w.-]*:(?!:))/;
export const REMOTE_TIMEOUT_MS = 600_000;

const refused = (detail: string): MusterError => new MusterError('invalid_repo', withoutCredentials(detail));

const MODEL_TOKENS = /^(AWS_BEARER_TOKEN_BEDROCK|CLOUDSDK_AUTH_ACCESS_TOKEN)$/;
/** Where these are not the model's, a credential helper may need them, as CodeCommit's does. */
const CLOUD_CREDENTIALS = new Map([
  ['bedrock', /^AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|\w+_TOKEN|CONTAINER_\w+|WEB_IDENTITY_TOKEN_FILE)$/],
  ['vertex', /^GOOGLE_APPLICATION_CREDENTIALS$/],
]);

/**
 * Git as the user would run it, with their credentials and configuration. It never prompts, never takes a lock
 * that it can do without, and uses no transport that runs a command from the URL.
 */
export function userGit(userEnv: Environment, cwd?: string): Git {
  const isForeign =
    /^(ANTHROPIC_|MUSTER_|OPENAI_|CODEX_|GIT_(DIR|WORK_TREE|INDEX_FILE|NAMESPACE|COMMON_DIR|PREFIX|\w*OBJECT\w*)$)/;
  const withheld = [isForeign, MODEL_TOKENS, CLOUD_CREDENTIALS.get(userEnv.MUSTER_PROVIDER?.trim() ?? '')];
  const env = Object.fromEntries(
    Object.entries(userEnv).filter(([name]) => !withheld.some((names) => names?.test(name))),
  );
  const guards = {
    LC_ALL: 'C',
    GIT_TERMINAL_PROMPT: '0',
    GIT_OPTIONAL_LOCKS: '0',
    GIT_ALLOW_PROTOCOL: 'file:git:http:https:ssh',
  };
  return new Git({ ...env, ...guards }, cwd);
}

/** Works out what `repo` is, and which hub holds its objects. */
export async function inspectSource(
  repo: string | undefined,
  baseRef: string | undefined,
  userEnv: Environment,
): Promise<{ source: Source; hub: string }> {
  if (repo === undefined || GIT_URL.test(repo)) {
    const ref = repo === undefined ? null : (baseRef ?? 'HEAD');
    const identity = await identityOf(userGit(userEnv));
    const objectFormat = repo === undefined ? 'sha1' : await objectFormatAt(userGit(userEnv), repo);
    const source: Source = { kind: repo ? 'url' : 'none', location: repo ?? null, ref, identity, objectFormat };
    return { source, hub: hubKey(objectFormat === 'sha1' ? (repo ?? randomUUID()) : `${objectFormat}:${repo}`) };
  }
  if (!isAbsolute(repo)) throw refused(`repo must be an absolute path on the server or a git URL, not "${repo}".`);
  if (!existsSync(`${repo}/`)) throw refused(`repo: there is no directory ${repo} on the server.`);
  const git = userGit(userEnv, repo);
  const facts = await git.run(['rev-parse', '--absolute-git-dir', '--show-object-format']).catch((error: unknown) => {
    if (systemCode(error) === 'EACCES') throw refused(`repo: Muster's user has no permission to enter ${repo}.`);
    throw error instanceof GitError ? refused(`repo: ${repo} cannot be used. ${error.message}`) : error;
  });
  const [gitDir = repo, objectFormat = 'sha1'] = facts.split('\n');
  const location = (await git.ask(['rev-parse', '--show-toplevel'])) || gitDir;
  const branch =
    baseRef === undefined || baseRef === 'HEAD' ? await git.ask(['symbolic-ref', '--quiet', 'HEAD']) : null;
  const source: Source = {
    kind: 'path',
    location,
    ref: branch ?? baseRef ?? 'HEAD',
    identity: await identityOf(git),
    objectFormat,
  };
  return { source, hub: hubKey(`${objectFormat}:${location}`) };
}

/** Where a repository is on this machine, if it is. As git reads a `file:` URL, it may leave out the folder's ".git". */
export function folderOf(repo: string): string | null {
  if (!repo.startsWith('file://')) return isAbsolute(repo) ? repo : null;
  const path = percentDecode(repo.slice('file://'.length)).replace(/\/+$/, '');
  return existsSync(`${path}/.git`) || existsSync(`${path}/HEAD`) ? path : `${path}.git`;
}

const hubKey = (identity: string): string => hash('sha256', identity).slice(0, 24);

async function objectFormatAt(git: Git, url: string): Promise<string> {
  const args = ['ls-remote', '--heads', '--end-of-options', url];
  const options = { timeoutMs: REMOTE_TIMEOUT_MS };
  const branches = await git.run(args, options).catch((error: unknown) => {
    throw error instanceof GitError ? refused(`Could not fetch from ${url}. ${error.message}`) : error;
  });
  if (branches !== '') return /^\w{64}/.test(branches) ? 'sha256' : 'sha1';
  // With no id to go by, only the protocol itself says.
  const { stderr } = await git.attempt(args, { ...options, env: { GIT_TRACE_PACKET: '2' } });
  return stderr.includes('object-format=sha256') ? 'sha256' : 'sha1';
}

async function identityOf(git: Git): Promise<GitIdentity> {
  // With `useConfigOnly`, git does not make up an identity from the machine's name.
  const ident = await git.ask(['-c', 'user.useConfigOnly=true', 'var', 'GIT_AUTHOR_IDENT']);
  const [, name, email] = /^(.+) <(.*)> \d+ \S+$/.exec(ident ?? '') ?? [];
  return name && email ? { name, email } : MUSTER_IDENTITY;
}

/** Brings `ref` of the source into the hub as `destination`. Null when the source has no commit yet. */
export async function fetchSource(
  hub: BareRepo,
  source: Source,
  ref: string,
  destination: string,
  userEnv: Environment,
): Promise<Snapshot | null> {
  if (source.location === null) return null;
  if (source.kind === 'path' && !existsSync(source.location)) throw refused(`${source.location} no longer exists.`);
  try {
    const wanted =
      source.kind === 'path'
        ? await resolveLocally(userGit(userEnv, source.location), ref)
        : await resolveRemotely(userGit(userEnv), source.location, ref);
    if (wanted === null) return null;
    await fetchInto(hub, source.location, [`+${wanted}:${destination}`], userEnv);
  } catch (error) {
    throw asRefusal(error, ref, source.location);
  }
  return hub.snapshotOf(destination);
}

export const asRefusal = (error: unknown, ref: string, location: string): unknown =>
  error instanceof GitError ? refused(`Could not fetch ${ref} from ${location}. ${error.message}`) : error;

/** Fetches with the user's credentials. From a path, each refspec must begin with an object's id. */
export async function fetchInto(
  hub: BareRepo,
  location: string,
  refspecs: string[],
  userEnv: Environment,
): Promise<void> {
  return withTimeout({ ms: REMOTE_TIMEOUT_MS }, async (signal) => {
    const fetch = (uploadPack?: string): Promise<void> =>
      hub.fetch(location, refspecs, userGit(userEnv), signal, uploadPack);
    if (!isAbsolute(location)) return fetch();
    const clone = userGit(userEnv, location);
    const promisors = await promisorsOf(clone);
    if (promisors.length === 0) return fetch();
    const tips = refspecs.map((refspec) => refspec.replace(/^\+|:.*/g, ''));
    return withWholeHistory(hub, clone, { promisors, tips, signal }, fetch);
  });
}

export async function resolveLocally(git: Git, ref: string): Promise<string | null> {
  const commit = await git.ask(['rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`]);
  if (commit && /^[0-9a-f]+$/.test(commit)) return commit;
  if (ref === (await git.ask(['symbolic-ref', '--quiet', 'HEAD']))) return null;
  throw refused(`The repository has no branch, tag or commit "${ref}".`);
}

export async function resolveRemotely(git: Git, url: string, ref: string): Promise<string | null> {
  const isRefName = !/^[-+]/.test(ref) && (await git.ask(['check-ref-format', '--allow-onelevel', ref])) !== null;
  if (!isRefName) throw refused(`"${ref}" is not the name of a branch, tag or commit.`);
  if (ref !== 'HEAD') return ref;
  const branches = await git.run(['ls-remote', '--heads', '--end-of-options', url], {
    timeoutMs: REMOTE_TIMEOUT_MS,
  });
  return branches === '' ? null : ref;
}

/** The remote that `git fetch` would use. */
export async function defaultRemote(repository: Git): Promise<string | null> {
  const remotes = await repository.lines(['remote']);
  if (remotes.length <= 1) return remotes[0] ?? null;
  const branch = await repository.ask(['symbolic-ref', '--quiet', '--short', 'HEAD']);
  const choices = [await repository.ask(['config', `branch.${branch}.remote`]), 'origin'];
  return choices.find((name) => name && remotes.includes(name)) ?? null;
}
