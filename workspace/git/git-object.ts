// Git's object formats, as far as a checkpoint needs them. Starting git for each would cost more than the whole of the
// rest of a step, and the libraries that do this in JavaScript read whole packs into memory and know only SHA-1.
import { createHash } from 'node:crypto';
import { MUSTER_IDENTITY } from './git.ts';

export interface GitObject {
  id: string;
  type: 'blob' | 'tree' | 'commit';
  content: Buffer;
}

export const headerOf = ({ type, content }: Omit<GitObject, 'id'>): Buffer =>
  Buffer.from(`${type} ${content.length}\0`);

export function gitObject(format: string, type: GitObject['type'], content: Buffer): GitObject {
  return { id: createHash(format).update(headerOf({ type, content })).update(content).digest('hex'), type, content };
}

/** A commit of Muster's own, which no branch's history will show. */
export function commitObject(format: string, tree: string, parents: string[], subject: string): GitObject {
  const signature = `${MUSTER_IDENTITY.name} <${MUSTER_IDENTITY.email}> ${Math.floor(Date.now() / 1000)} +0000`;
  const head = [`tree ${tree}`, ...[...new Set(parents)].map((parent) => `parent ${parent}`)];
  const text = [...head, `author ${signature}`, `committer ${signature}`, '', subject, ''].join('\n');
  return gitObject(format, 'commit', Buffer.from(text));
}

export const MODES = { file: '100644', executable: '100755', folder: '40000' };

export interface TreeEntry {
  mode: string;
  id: string;
}

/** By name. A name is bytes, kept here as Latin-1 so that every one of them survives. */
export type Tree = Map<string, TreeEntry>;

export function parseTree(format: string, content: Buffer): Tree {
  const idBytes = format === 'sha1' ? 20 : 32;
  const tree: Tree = new Map();
  for (let start = 0; start < content.length; ) {
    const [space, nul] = [content.indexOf(' ', start), content.indexOf(0, start)];
    if (space === -1 || nul < space) throw new Error('A tree is damaged');
    const entry = {
      mode: content.toString('latin1', start, space),
      id: content.toString('hex', nul + 1, nul + 1 + idBytes),
    };
    tree.set(content.toString('latin1', space + 1, nul), entry);
    start = nul + 1 + idBytes;
  }
  return tree;
}

export function treeObject(format: string, tree: Tree): GitObject {
  const rows = [...tree].map(([name, { mode, id }]) => ({
    // Git sorts a folder as if its name ended in a slash.
    key: mode.endsWith(MODES.folder) ? `${name}/` : name,
    text: `${mode} ${name}\0${Buffer.from(id, 'hex').toString('latin1')}`,
  }));
  const texts = rows.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ text }) => text);
  return gitObject(format, 'tree', Buffer.from(texts.join(''), 'latin1'));
}
