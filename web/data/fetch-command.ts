// What a person runs to get a team's work. None holds a token: git asks for it, and so it stays out of their history.
import type { Team } from '../../client/index.ts';
import { shellWord } from '../../schema/basics/shell-quote.ts';
import { withoutCredentials } from '../../schema/basics/text.ts';

const git = (...args: string[]): string => ['git', ...args].map(shellWord).join(' ');
const servedAt = ({ name }: Pick<Team, 'name'>, origin: string): string => `${origin}/git/${name}`;

const PASSWORD = 'Git asks for a name, which can be anything, and a password, which is your token.';

export function branchCommand(
  team: Pick<Team, 'name' | 'repo' | 'branch' | 'published' | 'pushed'>,
  origin: string,
): { command: string; hint: string } {
  const { repo, branch, published, pushed } = team;
  const fetchFrom = (source: string): string => git('fetch', source, `${branch}:${branch}`);
  if (repo === null) return { command: git('clone', servedAt(team, origin)), hint: PASSWORD };
  const isPath = repo.startsWith('/');
  if (!isPath && pushed) return { command: fetchFrom(withoutCredentials(repo)), hint: 'Run it in your clone.' };
  // The path is one on the server's machine.
  const isSameMachine = ['localhost', '127.0.0.1', '[::1]'].includes(new URL(origin).hostname);
  if (isPath && published && isSameMachine)
    return {
      command: fetchFrom(repo),
      hint: 'That repository has the branch already. This gets it into another clone.',
    };
  return { command: fetchFrom(servedAt(team, origin)), hint: `Run it in your clone. ${PASSWORD}` };
}

/** Makes a branch of shelved work. */
export const shelfCommand = (team: Pick<Team, 'name'>, ref: string, origin: string): string =>
  git('fetch', servedAt(team, origin), `${ref}:${ref.replace(/^refs\//, '')}`);
