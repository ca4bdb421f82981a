/** A changed file's text on each side, or null where it is missing. */
export interface TextChange {
  path: string;
  before: string | null;
  after: string | null;
}

const TEST_FOLDER = /(^|\/)(tests?|specs?|__tests__|e2e)\//i;
const TEST_NAME = /(^|[/._-])(tests?|spec)[._-][^/]*$|(Tests?|Spec|IT)\.\w+$/;
const HELPER_FOLDER = /(^|\/)(_*(fixtures?|snapshots|mocks)_*|testdata|data|support|helpers?|resources)\//i;
const PROGRAM = /\.([cm]?[jt]sx?|py|rs|go|rb|php|java|kt|scala|cs|swift|exs?|cc?|cpp|(ba)?sh|bats|t|lua|dart)$/;

/** How the usual frameworks declare a test, and how they switch one off. `only` switches off all the others. */
const TEST =
  /(?<![\w.])x?(it|test|specify)(\.\w+){0,3} ?[('"`]|\bdef test|\bfunc (Test|Fuzz|Example)|\bfunction test|#\[(\w+::)?test\b|@(Parameterized)?Test\b|@test |\[(Fact|Theory|Test)\]|\b(RUN_)?TEST(_F|_P|_CASE)?\(/g;
const SKIP =
  /\b(it|test|describe|suite|context|t|this)(\.\w+)?\.(skip|skipIf|only|todo|fails|failing|fixme)\b|\b(x(it|test|describe)|f(it|describe))(?<!\.\w+) ?[('"]|\b(skip|todo|only): (true|['"`])|\b(pytest|mark|unittest)\.(skip|xfail|expectedFailure)|\bpytest\.importorskip|@skip|\b[sS]kipTest\b|\.Skip(f|Now)?\(|#\[ignore|@(Disabled|Ignore)\b|\bGTEST_SKIP|\bmarkTestSkipped|^\/\/go:build ignore/gm;
const COMMENT = /^[ \t]*(\/\/(?!go:build)|#(?!\[)).*|^[ \t]*\/\*[\s\S]*?(\*\/|$(?![\s\S]))/gm;

const isTestFile = (path: string): boolean =>
  PROGRAM.test(path) && (TEST_NAME.test(path) || (TEST_FOLDER.test(path) && !HELPER_FOLDER.test(path)));

/** Rust keeps its tests among the code. */
export const mayHoldTests = (path: string): boolean => isTestFile(path) || path.endsWith('.rs');

const count = (text: string | null, pattern: RegExp): number => text?.replace(COMMENT, '').match(pattern)?.length ?? 0;

/** The files whose tests are deleted, commented out or skipped. Tests that only move to another file are not lost. */
export function pathsLosingTests(changes: TextChange[]): string[] {
  const files = changes.filter(({ path }) => mayHoldTests(path));
  const linesOf = (text: string | null): string[] =>
    (text ?? '')
      .replace(COMMENT, '')
      .split('\n')
      .map((line) => line.trim());
  const linesGainedBy = (takers: TextChange[]): Set<string> =>
    new Set(
      takers.flatMap(({ before, after }) => {
        const old = new Set(linesOf(before));
        return linesOf(after).filter((line) => !old.has(line));
      }),
    );
  // A runner that goes by names no longer finds a test that has moved to a file without one.
  const gained = { all: linesGainedBy(files), named: linesGainedBy(files.filter(({ path }) => TEST_NAME.test(path))) };

  function losesTests({ path, before, after }: TextChange): boolean {
    if (before === null) return count(after, /\.only\b/g) > 0;
    if (count(after, SKIP) > count(before, SKIP)) return true;
    // A script that is a test by itself declares none.
    if (count(before, TEST) === 0)
      return isTestFile(path) && before.trim() !== '' && !after?.trim() && !files.some((file) => file.after === before);
    const kept = new Set(linesOf(after));
    const gainedLines = TEST_NAME.test(path) ? gained.named : gained.all;
    const moved = linesOf(before).filter((line) => !kept.has(line) && gainedLines.has(line));
    return count(after, TEST) + count(moved.join('\n'), TEST) < count(before, TEST);
  }
  return files.filter(losesTests).map(({ path }) => path);
}
