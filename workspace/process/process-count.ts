import { readdir, readFile } from 'node:fs/promises';
import { ifCode, systemCode } from '../../schema/basics/errors.ts';

const POLL_MS = 250;

interface Watch {
  leader: number;
  limit: number;
  onExcess(): void;
  onError(error: unknown): void;
}

interface ProcessEntry {
  pid: number;
  parent: number;
  session: number;
}

const watches = new Set<Watch>();
let timer: NodeJS.Timeout | null = null;

/**
 * Tells when a session leader has more than `limit` processes under it, until the returned function is called.
 * The kernel's own limit does not bind root, and outside a sandbox it counts all of a user's processes together.
 */
export function watchProcessCount(watch: Watch): () => void {
  if (process.platform === 'linux') watches.add(watch);
  schedule();
  return () => void watches.delete(watch);
}

function schedule(): void {
  if (timer !== null || watches.size === 0) return;
  timer = setTimeout(async () => {
    await inspect().catch((error: unknown) => {
      // A passing shortage of descriptors is no reason to end every command; the next count makes up for this one.
      if (['EMFILE', 'ENFILE'].includes(systemCode(error) ?? '')) return;
      for (const { onError } of watches) onError(error);
    });
    timer = null;
    schedule();
  }, POLL_MS).unref();
}

async function inspect(): Promise<void> {
  const pids = (await readdir('/proc')).filter((name) => /^\d+$/.test(name));
  // Usually the whole machine has fewer processes than one command may.
  if ([...watches].every(({ limit }) => pids.length <= limit)) return;
  const children = new Map<number, number[]>();
  const entries: ProcessEntry[] = [];
  for (let at = 0; at < pids.length; at += 64)
    entries.push(...(await Promise.all(pids.slice(at, at + 64).map(readEntry))).flat());
  for (const { pid, parent } of entries) children.get(parent)?.push(pid) ?? children.set(parent, [pid]);

  for (const { leader, limit, onExcess } of watches) {
    const family = new Set(entries.filter(({ session }) => session === leader).map(({ pid }) => pid));
    for (const pid of family) for (const child of children.get(pid) ?? []) family.add(child);
    if (family.size > limit) onExcess();
  }
}

async function readEntry(pid: string): Promise<ProcessEntry[]> {
  // It may have ended meanwhile, or be another user's.
  const stat = await readFile(`/proc/${pid}/stat`, 'latin1').catch(
    ifCode(['ENOENT', 'ESRCH', 'EACCES', 'EPERM'], null),
  );
  if (stat === null) return [];
  const [, parent, , session] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return [{ pid: Number(pid), parent: Number(parent), session: Number(session) }];
}
