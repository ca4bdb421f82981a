import { lstatSync, readFileSync } from 'node:fs';
import { ifReachable } from './toolchains.ts';

/** Whom root goes by in the sandbox. */
export const NOBODY = 65534;

/** The machine's /etc/passwd, with `home` as this user's. Java and ssh look for the home there, and not in HOME. */
export function passwdWithHome(home: string): string | null {
  // Nothing can be mounted on a link.
  if (!lstatSync('/etc/passwd', { throwIfNoEntry: false })?.isFile()) return null;
  const isRoot = process.getuid?.() === 0;
  const [uid, gid] = isRoot ? [NOBODY, NOBODY] : [process.getuid?.(), process.getgid?.()];
  const entries = (ifReachable(() => readFileSync('/etc/passwd', 'utf8')) ?? '').split('\n');
  const own = entries.find((entry) => entry.split(':')[2] === `${uid}`);
  // A user from a directory service has no entry.
  const [name = 'user', , , , about = '', , shell = '/bin/sh'] = own?.split(':') ?? [];
  return [[name, 'x', uid, gid, about, home, shell].join(':'), ...entries.filter((entry) => entry !== own)].join('\n');
}
