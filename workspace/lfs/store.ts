import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { mkdir, readdir, rename, rm, utimes } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { ifCode } from '../../schema/basics/errors.ts';
import { listSome } from '../../schema/basics/text.ts';
import { syncFolder } from '../git/loose-objects.ts';

export const LFS_OID = /^[0-9a-f]{64}$/;

/** The bytes that came for an LFS object do not have its hash. */
export class DamagedObject extends Error {
  readonly oids: string[];

  constructor(oids: string[], store?: LfsStore) {
    super(`These Git LFS objects are damaged${store ? ` in ${store.objectsDir}` : ''}: ${listSome(oids)}.`);
    this.oids = oids;
  }
}

/** A folder of Git LFS objects, laid out as git-lfs does. Each is named by the SHA-256 of its content. */
export class LfsStore {
  readonly root: string;
  readonly objectsDir: string;

  /** `root` is a git directory's `lfs`, or what `lfs.storage` names. */
  constructor(root: string) {
    this.root = root;
    this.objectsDir = join(root, 'objects');
  }

  pathOf(oid: string): string {
    return join(this.objectsDir, oid.slice(0, 2), oid.slice(2, 4), oid);
  }

  has(oid: string): boolean {
    return existsSync(this.pathOf(oid));
  }

  read(oid: string): AsyncIterable<Buffer> {
    return createReadStream(this.pathOf(oid));
  }

  async list(): Promise<string[]> {
    if (!existsSync(this.objectsDir)) return [];
    const paths = await readdir(this.objectsDir, { recursive: true });
    return paths.map((path) => basename(path)).filter((name) => LFS_OID.test(name));
  }

  /** A repository that was removed stays so, hence one folder at a time. */
  async create(): Promise<void> {
    for (const folder of [this.root, this.objectsDir]) await mkdir(folder).catch(ifCode(['EEXIST'], null));
  }

  /** Whether it has the object, which then counts as new, so that no pruning takes it meanwhile. */
  async keep(oid: string): Promise<boolean> {
    const now = new Date();
    return utimes(this.pathOf(oid), now, now).then(() => true, ifCode(['ENOENT'], false));
  }

  /** The object appears whole, checked and on disk, or not at all. */
  async add(oid: string, content: AsyncIterable<Uint8Array>): Promise<void> {
    await this.create();
    const draft = join(this.root, `${randomUUID()}.new`);
    const hash = createHash('sha256');
    async function* hashed(): AsyncGenerator<Uint8Array> {
      for await (const chunk of content) {
        hash.update(chunk);
        yield chunk;
      }
    }
    try {
      await pipeline(hashed, createWriteStream(draft, { flush: true }));
      if (hash.digest('hex') !== oid) throw new DamagedObject([oid]);
      const folder = dirname(this.pathOf(oid));
      await mkdir(folder, { recursive: true });
      await rename(draft, this.pathOf(oid));
      await Promise.all([folder, dirname(folder), this.objectsDir].map(syncFolder));
    } finally {
      await rm(draft, { force: true });
    }
  }

  /** Adds those of `oids` that it lacks and `other` has. It takes all the sound ones before it throws for the damaged. */
  async takeFrom(other: LfsStore, oids: Iterable<string>): Promise<void> {
    const damaged: string[] = [];
    for (const oid of oids) {
      if ((await this.keep(oid)) || !other.has(oid)) continue;
      await this.add(oid, other.read(oid)).catch((error: unknown) =>
        error instanceof DamagedObject ? damaged.push(oid) : Promise.reject(error),
      );
    }
    if (damaged.length > 0) throw new DamagedObject(damaged, other);
  }
}
