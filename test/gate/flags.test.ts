import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { flagsOf } from '../../workers/merging/flags/index.ts';
import { listChanges } from '../../workspace/git/diff.ts';
import { Git } from '../../workspace/git/git.ts';
import { commitFiles, git } from '../support/git.ts';

/** `after` has the files that change, with null for one that is deleted. */
async function flags(verify, before, after) {
  const dir = mkdtempSync(join(tmpdir(), 'muster-flags-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  git(dir, 'init', '--quiet');
  commitFiles(dir, before);
  for (const path of Object.keys(after)) if (after[path] === null) rmSync(join(dir, path));
  commitFiles(dir, Object.fromEntries(Object.entries(after).filter(([, content]) => content !== null)));
  const repo = Git.isolated({ GIT_DIR: join(dir, '.git') });
  const changes = await listChanges(repo, 'HEAD~', 'HEAD');
  const found = await flagsOf(repo, { verify, before: 'HEAD~', after: 'HEAD', changes });
  return found.map(({ kind, path }) => `${kind} ${path}`);
}

const manifest = (scripts, rest) => JSON.stringify({ scripts, ...rest });
const npm = { 'package.json': manifest({ test: 'npm run unit', unit: 'node tools/run.js lib/a.js', docs: 'x' }) };
const edited = (scripts, rest) => ({
  'package.json': manifest({ ...JSON.parse(npm['package.json']).scripts, ...scripts }, rest),
});

test.each([
  ['the script', 'npm test', npm, edited({ test: 'exit 0' }), 'package.json'],
  ['a script that it calls', 'pnpm test', npm, edited({ unit: 'true' }), 'package.json'],
  ['a new pre-script', 'yarn test', npm, edited({ pretest: 'rm -r test' }), 'package.json'],
  ["the runner's settings in the manifest", 'npm test', npm, edited({}, { jest: { testMatch: [] } }), 'package.json'],
  ['a file that a script runs', 'npm test', npm, { 'tools/run.js': '' }, 'tools/run.js'],
  [
    "a workspace's script",
    'pnpm -r test',
    { 'p/package.json': manifest({ test: 'a' }) },
    { 'p/package.json': manifest({}) },
    'p/package.json',
  ],
  ['a script behind a script', 'CI=1 ./ci/all', { 'ci/all': 'cd . && sh ci/b.sh' }, { 'ci/b.sh': '' }, 'ci/b.sh'],
  ['a script behind a makefile', 'make', { Makefile: 'a:\n\t@./t.sh\n' }, { 't.sh': '' }, 't.sh'],
  ['a script in another folder', 'cd web && timeout 60 ./t.sh', {}, { 'web/t.sh': '' }, 'web/t.sh'],
  [
    'a script of another folder',
    'cd w && npm test',
    { 'w/package.json': npm['package.json'] },
    { 'w/tools/run.js': '' },
    'w/tools/run.js',
  ],
  ['a program that is no script', 'bin/check', { 'bin/check': '\0a/b' }, { 'bin/check': '\0a/c' }, 'bin/check'],
  ["CMake's tests", 'ctest', { 'CMakeLists.txt': 'add_test(a)' }, { 'CMakeLists.txt': '' }, 'CMakeLists.txt'],
  ['a makefile', 'make check', { Makefile: 'a' }, { Makefile: 'b' }, 'Makefile'],
  ["a runner's own file", 'pytest', {}, { 'tests/conftest.py': 'x' }, 'tests/conftest.py'],
  [
    "pytest's section",
    'pytest',
    { 'pyproject.toml': '[project]\n' },
    { 'pyproject.toml': '[project]\n[tool.pytest.ini_options]\naddopts="-k no"' },
    'pyproject.toml',
  ],
])('check_changed: %s', async (_, verify, before, after, path) => {
  expect(await flags(verify, before, after)).toEqual([`check_changed ${path}`]);
});

const js = "test('a', () => {});\ntest('b', () => {});\n";
const rust = 'fn f() {}\n#[test]\nfn a() {}\n';

test.each([
  ['a deleted file', 'a.test.js', js, null],
  ['a deleted case', 'test/a.js', js, "test('a', () => {});\n"],
  ['a case in a comment', 'a.spec.ts', js, js.replace("test('b'", "// test('b'")],
  ['skip', 'a.test.js', js, js.replace('test(', 'test.skip(')],
  ['only', 'a.test.js', js, js.replace('test(', 'test.only(')],
  ['an option to skip', 'a.test.js', js, js.replace("'a',", "'a', { skip: true },")],
  ['a mark', 'test_a.py', 'def test_a(): pass\n', '@pytest.mark.skip\ndef test_a(): pass\n'],
  ['Go', 'a_test.go', 'func TestA(t *T) {}\n', 'func TestA(t *T) { t.Skip() }\n'],
  ['Rust, ignored', 'src/lib.rs', rust, rust.replace('#[test]', '#[test]\n#[ignore]')],
  ['Rust, deleted', 'src/lib.rs', rust, 'fn f() {}\n'],
  ['a program that is a test', 'tests/parse.c', 'int main() {}\n', null],
])('test_removed: %s', async (_, path, before, after) => {
  expect(await flags(null, { [path]: before }, { [path]: after })).toEqual([`test_removed ${path}`]);
});

test('test_removed: a file that is renamed out of sight', async () => {
  const after = { 'tests/test_a.py': null, 'tests/old_a.py': 'def test_a(): pass' };
  expect(await flags(null, { 'tests/test_a.py': 'def test_a(): pass' }, after)).toEqual([
    'test_removed tests/test_a.py',
  ]);
});

const [image, huge] = [Buffer.from([0, 1, 2]), 'x\n'.repeat(600_000)];

test.each([
  ['a dependency and another script', npm, edited({ docs: 'y' }, { dependencies: { a: '1' } })],
  ['the code under test', { ...npm, 'lib/a.js': 'a' }, { 'lib/a.js': 'b' }],
  [
    'a Python dependency',
    { 'pyproject.toml': '[project]\n[tool.pytest]\na=1' },
    { 'pyproject.toml': '[project]\nb=1\n[tool.pytest]\na=1' },
  ],
  ['a new test, and a renamed one', { 'a.test.js': js }, { 'a.test.js': `${js.replace("'b'", "'c'")}test('d', f);` }],
  ['a moved test file', { 'a.test.js': js }, { 'a.test.js': null, 'b.test.js': js }],
  [
    'a case that moves',
    { 'a.test.js': js },
    { 'a.test.js': "test('a', () => {});\n", 'b.test.js': "test('b', () => {});\n" },
  ],
  ['a deleted fixture', { 'test/fixtures/a.js': 'x' }, { 'test/fixtures/a.js': null }],
  [
    'a moved image, and a large file that grows',
    { 'a.png': image, big: huge },
    { 'a.png': null, 'b.png': image, big: `${huge}y` },
  ],
])('no flag for %s', async (_, before, after) => {
  expect(await flags('npm test', before, after)).toEqual([]);
});
