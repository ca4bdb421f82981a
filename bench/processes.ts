// What processes use, from Linux's /proc.
import { readdirSync, readFileSync } from 'node:fs';
import { systemCode } from '../schema/basics/errors.ts';

const MS_PER_TICK = 10;
const PAGE_BYTES = 4_096;

interface Process {
  pid: number;
  parent: number;
  cpuMs: number;
  rssBytes: number;
}

function readProcess(pid: number): Process[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat
      .slice(stat.lastIndexOf(')') + 2)
      .split(' ')
      .map(Number);
    // Its own user and system time, and that of the children that it has waited for.
    const ticks = fields.slice(11, 15).reduce((sum, part) => sum + part);
    return [{ pid, parent: fields[1] ?? 0, cpuMs: ticks * MS_PER_TICK, rssBytes: (fields[21] ?? 0) * PAGE_BYTES }];
  } catch (error) {
    if (systemCode(error) === 'ENOENT' || systemCode(error) === 'ESRCH') return [];
    throw error;
  }
}

export interface Use {
  processes: number;
  cpuMs: number;
  rssBytes: number;
}

/** Of these processes and all their descendants. */
export function useOf(roots: number[]): Use {
  const all = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map(Number)
    .flatMap(readProcess);
  const family = all.filter(({ pid }) => roots.includes(pid));
  for (const { pid } of family) family.push(...all.filter(({ parent }) => parent === pid));
  return {
    processes: family.length,
    cpuMs: family.reduce((sum, { cpuMs }) => sum + cpuMs, 0),
    rssBytes: family.reduce((sum, { rssBytes }) => sum + rssBytes, 0),
  };
}

export const openFilesOf = (pids: number[]): number =>
  pids.reduce((sum, pid) => sum + readdirSync(`/proc/${pid}/fd`).length, 0);
