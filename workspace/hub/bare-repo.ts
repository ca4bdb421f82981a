import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { appendFile, copyFile, mkdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { ifCode } from '../../schema/basics/errors.ts';
import type { Snapshot } from '../../schema/teams/files.ts';
import { KeyedMutex } from '../async/keyed-mutex.ts';
import { Git } from '../git/git.ts';
import { configText } from '../git/repo-files.ts';
import { LfsStore } from '../lfs/store.ts';

/** Each team's refs are a git namespace of their own, which is all that its `/git` endpoint shows. */
export const teamRef = (teamId: string, ref: string): string => `refs/namespaces/${teamId}/${ref}`;

const fetchLocks = new KeyedMutex();

/** A hub, or a worker's mirror of one. No agent can write to it, so git runs here unconfined. */
export class BareRepo {
  readonly dir: string;
  readonly git: Git;
  readonly lfs: LfsStore;

  constructor(dir: string) {
    this.dir = dir;
    this.git = Git.isolated({ GIT_DIR: dir });
    this.lfs = new LfsStore(join(dir, 'lfs'));
  }

  /** Made aside and renamed, so that a crash or a rival never leaves half of one. */
  async create(objectFormat: string, settings: Record<string, string> = {}): Promise<void> {
    if (existsSync(this.dir)) return;
    const draft = `${this.dir}.${randomUUID()}.new`;
    await mkdir(dirname(this.dir), { recursive: true });
    const flags = ['--quiet', '--bare', '--template=', `--object-format=${objectFormat}`, '--initial-branch=work'];
    // `addLoose` writes refs as files.
    await Git.isolated({ GIT_DEFAULT_REF_FORMAT: 'files' }).run(['init', ...flags, draft]);
    const all = { 'gc.auto': '0', 'receive.autogc': 'false', ...settings };
    await appendFile(join(draft, 'config'), configText(Object.entries(all)));
    try {
      await rename(draft, this.dir);
    } catch (error) {
      await rm(draft, { recursive: true });
      if (!existsSync(this.dir)) throw error;
    }
  }

  /** A repository that reads its objects must know where history is cut off, or it takes the missing parents for damage. */
  async shareShallowRoots(dir: string): Promise<void> {
    // Copied beside that one and renamed, since a copy would write through a link that an agent left in it.
    const draft = `${dir}.${randomUUID()}.shallow`;
    await copyFile(join(this.dir, 'shallow'), draft).then(
      () => rename(draft, join(dir, 'shallow')),
      ifCode(['ENOENT'], null),
    );
  }

  /** Fetches into one repository take turns, because they share its list of shallow roots. */
  async fetch(
    from: string,
    refspecs: string[],
    through: Git,
    signal?: AbortSignal,
    uploadPack?: string,
  ): Promise<void> {
    const flags = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--update-shallow'];
    if (uploadPack) flags.push(`--upload-pack=${uploadPack}`);
    const options = { env: { GIT_DIR: this.dir }, stdin: refspecs, signal };
    await fetchLocks.run(this.dir, () =>
      through.run(['fetch', ...flags, '--stdin', '--end-of-options', from], options),
    );
  }

  async snapshotOf(revision: string): Promise<Snapshot> {
    const [commit = '', tree = ''] = (
      await this.git.run(['rev-parse', `${revision}^{commit}`, `${revision}^{tree}`])
    ).split('\n');
    return { commit, tree, head: commit };
  }

  async setRefs(refs: Record<string, string>): Promise<void> {
    const stdin = Object.entries(refs).map(([ref, commit]) => `update ${ref} ${commit}`);
    await this.git.run(['update-ref', '--stdin'], { stdin });
  }

  async deleteTeamRefs(teamId: string): Promise<void> {
    const stdin = await this.git.bytes(['for-each-ref', '--format=delete %(refname)', teamRef(teamId, '')]);
    await this.git.run(['update-ref', '--no-deref', '--stdin'], { stdin });
  }

  async isAncestor(ancestor: string, commit: string): Promise<boolean> {
    return (await this.git.ask(['merge-base', '--is-ancestor', ancestor, commit])) !== null;
  }
}
