// A hub as one pack and a list of refs. Git reads it, so a repack that runs meanwhile does no harm.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createReadStream, existsSync } from 'node:fs';
import { appendFile, readdir, readFile, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { HubRecord } from '../../schema/archive.ts';
import type { BareRepo } from './bare-repo.ts';

/** Call this before `packEverything`: an object is always there before the ref that names it. */
export async function describeHub(hub: BareRepo, key: string): Promise<HubRecord> {
  const [refs, symbolicRefs]: [HubRecord['refs'], HubRecord['symbolicRefs']] = [{}, {}];
  for (const line of await hub.git.lines(['for-each-ref', '--format=%(refname) %(objectname) %(symref)'])) {
    const [name = '', object = '', target] = line.split(' ');
    if (target) symbolicRefs[name] = target;
    else refs[name] = object;
  }
  const objectFormat = await hub.git.run(['rev-parse', '--show-object-format']);
  return HubRecord.parse({ type: 'hub', key, objectFormat, refs, symbolicRefs, shallow: await shallowRoots(hub) });
}

async function shallowRoots({ dir }: BareRepo): Promise<string[]> {
  return existsSync(join(dir, 'shallow'))
    ? (await readFile(join(dir, 'shallow'), 'utf8')).split('\n').filter(Boolean)
    : [];
}

/** Every object, since the database names commits that no ref reaches. */
export async function* packEverything(hub: BareRepo): AsyncGenerator<Buffer> {
  const objects = await hub.git.bytes(['cat-file', '--batch-all-objects', '--batch-check=%(objectname)']);
  const git = spawn('git', ['pack-objects', '--stdout', '--quiet', '--delta-base-offset'], { env: hub.git.env });
  const ending = Promise.allSettled([text(git.stderr), once(git, 'close'), pipeline([objects], git.stdin)]);
  try {
    yield* git.stdout;
    const [said] = await ending;
    if (git.exitCode !== 0)
      throw new Error(`Could not pack ${hub.dir}: ${said.status === 'fulfilled' ? said.value : said.reason}`);
  } finally {
    git.kill();
  }
}

/** Rebuilds a hub in a new repository, from its record and the pieces of its pack. */
export class IncomingHub {
  readonly record: HubRecord;
  readonly repo: BareRepo;
  readonly #pack: string;
  /** Where the pieces of each LFS object are gathered. */
  readonly #lfsDrafts = new Map<string, string>();

  constructor(record: HubRecord, repo: BareRepo) {
    this.record = record;
    this.repo = repo;
    this.#pack = join(repo.dir, `objects/pack/pack-${randomBytes(20).toString('hex')}.pack`);
  }

  append(piece: Buffer): Promise<void> {
    return appendFile(this.#pack, piece);
  }

  appendToLfsObject(oid: string, piece: Buffer): Promise<void> {
    const draft = join(this.repo.dir, `${oid}.new`);
    this.#lfsDrafts.set(oid, draft);
    return appendFile(draft, piece);
  }

  /** Fails unless the pack and the LFS objects are whole, and the pack has the commit of every ref. */
  async finish(): Promise<void> {
    for (const [oid, draft] of this.#lfsDrafts) {
      await this.repo.lfs.add(oid, createReadStream(draft));
      await rm(draft);
    }
    await appendFile(this.#pack, '', { flush: true });
    await this.repo.git.run(['index-pack', this.#pack]);
    await this.#addRefs(this.repo);
  }

  /** Adds to a hub that is there already, and takes nothing from it: another database may still rely on it. */
  async mergeInto(hub: BareRepo): Promise<void> {
    const [from, to] = [join(this.repo.dir, 'objects/pack'), join(hub.dir, 'objects/pack')];
    // Git sees a pack once it has an index, and in this order that comes last.
    for (const name of (await readdir(from)).sort().reverse()) await rename(join(from, name), join(to, name));
    await hub.lfs.takeFrom(this.repo.lfs, this.#lfsDrafts.keys());
    await this.#addRefs(hub);
  }

  async #addRefs(hub: BareRepo): Promise<void> {
    const { refs, symbolicRefs, shallow } = this.record;
    const known = new Set([
      ...(await hub.git.lines(['for-each-ref', '--format=%(refname)'])),
      ...(await shallowRoots(hub)),
    ]);
    const roots = shallow.filter((root) => !known.has(root));
    if (roots.length > 0) await appendFile(join(hub.dir, 'shallow'), `${roots.join('\n')}\n`);
    await hub.setRefs(Object.fromEntries(Object.entries(refs).filter(([name]) => !known.has(name))));
    for (const [name, target] of Object.entries(symbolicRefs)) await hub.git.run(['symbolic-ref', name, target]);
  }
}
