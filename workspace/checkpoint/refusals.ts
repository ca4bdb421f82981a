// Git refuses some files, and with them the whole command: text that is not in the encoding that its attributes name,
// a name that it reserves, a `.gitmodules` that it finds unsafe. Here they are singled out, so that the rest is saved.
import type { Refusal } from '../../schema/agents/unsaved.ts';
import { configEnv, type Git, GitError } from '../git/git.ts';
import { type RawPath, rawInput, rawList, readable } from '../git/staging.ts';
import type { ProgramResult } from '../process/program.ts';

/** Not the file's fault. The call is tried again later. */
const MACHINE_TROUBLE =
  /No space left|quota exceeded|Input\/output error|Read-only file system|out of memory|Cannot allocate|Too many open|unable to (write|create)|index\.lock/i;

const COMPLAINT = /^(?:(?:fatal|error): (?!Unable to process|adding files failed)(.+)|(Ignoring path) .*)$/gm;

function causeOf({ stderr }: ProgramResult): string | undefined {
  const [first] = stderr.matchAll(COMPLAINT);
  return first && (first[1] ?? 'git reserves that name');
}

/** Stages those of `paths` that git takes, and returns the others. */
export async function addEach(git: Git, paths: RawPath[]): Promise<Refusal[]> {
  if (paths.length === 0) return [];
  const args = ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'];
  const env = configEnv([['core.safecrlf', 'false']]);
  const result = await git.attempt(args, { stdin: rawInput(paths), env });
  if (result.exitCode === 0 && !result.stderr.includes('Ignoring path')) return [];
  const cause = causeOf(result);
  if (!cause || MACHINE_TROUBLE.test(result.stderr)) throw new GitError(args, result);
  if (paths.length === 1) {
    if (!cause.endsWith('beyond a symbolic link')) return paths.map((path) => ({ what: readable(path), cause }));
    // Its folder has become a link, so the file is gone.
    await git.run(['update-index', '--force-remove', '-z', '--stdin'], { stdin: rawInput(paths) });
    return [];
  }
  const half = Math.ceil(paths.length / 2);
  return [...(await addEach(git, paths.slice(0, half))), ...(await addEach(git, paths.slice(half)))];
}

/** Git will not so much as look at the files while an attribute has no valid value. */
export function refusedAttributes(error: unknown): Refusal | null {
  const isThat = error instanceof GitError && error.message.includes('no valid working-tree-encodings');
  const cause = '`working-tree-encoding` needs a value, and nothing is saved until it has one';
  return isThat ? { what: '.gitattributes', cause } : null;
}

/** The object for which the hub's checks turned a pack away, if that is what `error` says. */
export function unsoundObject(error: unknown): { id: string; cause: string } | null {
  const said = error instanceof GitError ? error.message : '';
  const [, id, cause] = /object ([0-9a-f]{40,}): (.+?)(?= object [0-9a-f]{40}| fsck error|$)/.exec(said) ?? [];
  return id && cause ? { id, cause } : null;
}

/** Where the tree `to` has the object `id` and `from` has not. */
export async function pathsOfObject(git: Git, from: string, to: string, id: string): Promise<string[]> {
  const fields = rawList(await git.bytes(['diff-tree', '-r', '-t', '-z', from, to]));
  return fields.filter((_, at) => at % 2 === 1 && fields[at - 1]?.split(' ')[3] === id).map(readable);
}
