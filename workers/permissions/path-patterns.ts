import picomatch from 'picomatch';

/**
 * A path rule as globs from the root of the worktree, following gitignore: a bare name matches at any depth, and a
 * folder stands for all that is in it. A rule that restricts reaches further than one that allows: there,
 * `src/**` matches every folder named `src`. An absolute rule (`//path`) counts where it lies inside `repo`.
 */
export function globsOf(pattern: string, restricts: boolean, repo: string | null): string[] {
  const inRepo =
    repo !== null && pattern.startsWith(`/${repo}/`)
      ? pattern.slice(repo.length + 1)
      : pattern.replace(/^(\/\/|~\/)(?=\*\*\/)/, '/');
  if (inRepo.startsWith('//') || inRepo.startsWith('~/')) return [];
  const body = inRepo.replace(/^\.?\//, '').replace(/\/$/, '');
  if (body === '' || body === '.') return ['**'];
  const isAnchored = /^\.?\//.test(inRepo) || (!restricts && body.includes('/'));
  const glob = isAnchored ? body : `**/${body}`;
  return [glob, `${glob}/**`];
}

export const matchesPath = (globs: string[], path: string, restricts: boolean): boolean =>
  pathMatcher(globs, restricts)(path);

export function pathMatcher(globs: string[], restricts: boolean): (path: string) => boolean {
  // Parentheses are literal in gitignore, and groups in picomatch. Some file systems ignore case, so restrictions do.
  const literal = globs.map((glob) =>
    glob.replace(/\\.|[()|]/g, (piece) => (piece.length === 1 ? `\\${piece}` : piece)),
  );
  // With `s`, a name that holds a newline matches like any other.
  const isMatch = picomatch(literal, { dot: true, flags: restricts ? 'is' : 's', noextglob: true, nonegate: true });
  return (path) => isMatch(path);
}

/** A rule's pattern for this one path. */
export const exactPath = (path: string): string => `/${path.replace(/[\\*?[\]{}]/g, '\\$&')}`;

/** Files that make other programs run code, or that set the rules. No allow rule and no `acceptEdits` covers them. */
const PROTECTED =
  /(^|\/)(\.claude|\.husky|\.vscode|\.mcp\.json|\.muster\.json|\.npmrc|\.gitconfig|\.envrc|\.(bash|zsh)rc|\.zshenv|\.(bash_|z)?(profile|login|logout))(\/|$)/i;

export const isProtected = (path: string): boolean => PROTECTED.test(path);
