import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { wholeDiff } from '../../client/whole-diff.ts';
import { describeFile, visibleName } from '../../schema/teams/diff-text.ts';
import { linesByFile } from '../../web/data/diff-lines.ts';
import { excerptOf, partsOf } from '../../web/data/diff-parts.ts';
import { branchCommand } from '../../web/data/fetch-command.ts';
import { Git } from '../../workspace/git/git.ts';
import { diffCommits, diffOfEach } from '../../workspace/git/patch.ts';
import { commitFiles, git } from '../support/git.ts';

function newRepo(files) {
  const dir = mkdtempSync(join(tmpdir(), 'muster-test-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  git(dir, 'init', '--quiet');
  commitFiles(dir, files);
  return { dir, repo: Git.isolated({}, dir) };
}

test('each file has its lines and its kind, in the whole patch and by itself, whatever its name', async () => {
  const { dir, repo } = newRepo({
    'a b/c d.txt': 'one\n-- two\nthree\n',
    old: 'It moves.\n',
    link: 'x\n',
    gone: '1\n',
  });
  git(dir, 'mv', 'old', ':re\tnamed');
  for (const path of ['link', 'gone']) rmSync(join(dir, path));
  symlinkSync('gone', join(dir, 'link'));
  writeFileSync(Buffer.from(`${dir}/caf\xe9`, 'latin1'), 'latin\n');
  const odd = { 'naïve "q"\n\\[*].txt': 'new\n', picture: '\0\x01' };
  commitFiles(dir, { 'a b/c d.txt': 'one\ndiff --git a/x b/x\nthree\n', ...odd });
  git(dir, 'update-index', '--add', '--cacheinfo', `160000,${'1'.repeat(40)},lib`);
  git(dir, 'commit', '--quiet', '--amend', '--no-edit');

  const diff = await diffCommits(repo, 'HEAD^', 'HEAD');
  const lines = linesByFile(diff);
  const told = (file) => [visibleName(file.path), file.oldPath, file.additions, lines.get(file.path).length];
  expect(diff.files.map((file) => [...told(file), ...describeFile(file)])).toEqual([
    [':re⟨U+0009⟩named', 'old', 0, 0],
    ['a b/c d.txt', null, 1, 5],
    ['caf\ufffd', null, 1, 2],
    ['gone', null, 0, 2, 'deleted'],
    ['lib', null, 1, 2, 'submodule'],
    ['link', null, 1, 5, 'changed from plain file to symbolic link'],
    ['naïve "q"⟨U+000A⟩\\[*].txt', null, 1, 2],
    ['picture', null, null, 0],
  ]);
  expect(lines.get('a b/c d.txt').slice(1)).toEqual([
    { kind: 'same', text: 'one', number: 1 },
    { kind: 'removed', text: '-- two', number: 2 },
    { kind: 'added', text: 'diff --git a/x b/x', number: 2 },
    { kind: 'same', text: 'three', number: 3 },
  ]);
  const alone = await Promise.all(diff.files.map(({ path }) => diffCommits(repo, 'HEAD^', 'HEAD', { path })));
  expect(alone.map(({ patch }) => patch).join('')).toBe(diff.patch);
});

test("the parts of a task's long patch join up, though a part would end inside a character", async () => {
  const { dir, repo } = newRepo({ a: '0\n' });
  const commits = [{ a: '1\n' }, { 0: `${'😀'.repeat(2_200_000)}\n`, a: '2\n' }].map((files) => {
    commitFiles(dir, files);
    return git(dir, 'rev-parse', 'HEAD').trim();
  });
  const read = (offset) => diffOfEach(repo, commits, { offset });
  const first = await read();
  expect(first.files).toMatchObject([{ path: 'a', additions: 2 }, { path: '0' }]);
  expect([first.truncated, linesByFile(first).size]).toEqual([true, 0]);
  const { patch, truncated } = await wholeDiff(read);
  const expected = (await repo.bytes(['show', '--format=', ...commits])).toString();
  expect([patch === expected, truncated]).toEqual([true, false]);
});

test('the parts of a line give it back, and what they call unchanged is in the other line too', () => {
  const line = fc.string({ unit: fc.constantFrom('a', 'b', ' ', '😀', '😁', 'c'.repeat(300)), maxLength: 8 });
  const property = fc.property(line, line, (text, other) => {
    const parts = partsOf(text, other);
    expect(parts.map((part) => part.text).join('')).toBe(text);
    expect(parts.some(({ isChanged }) => isChanged)).toBe(text !== other);
    for (const part of parts)
      expect(part.text.isWellFormed() && (part.isChanged || other.includes(part.text))).toBe(true);
  });
  fc.assert(property, { seed: 1 });
  const around = (middle) => `${'x'.repeat(9_000)}${middle}${'y'.repeat(9_000)}`;
  expect(excerptOf(around('new'), around('old'))).toMatch(/^…x{250}newy{247}…$/);
});

test('the command for a branch names a place that has it, quoted, and with no credentials', () => {
  const command = (fields, origin = 'http://127.0.0.1:7420') =>
    branchCommand({ name: 't', branch: 'muster/t', published: true, pushed: false, ...fields }, origin).command;
  const served = 'git fetch http://127.0.0.1:7420/git/t muster/t:muster/t';
  const remote = 'https://me:secret@example.com/a.git';
  expect(command({ repo: "/it's $HOME" })).toBe(`git fetch '/it'\\''s $HOME' muster/t:muster/t`);
  expect(command({ repo: '/a', published: false })).toBe(served);
  expect(command({ repo: '/a' }, 'http://box')).toBe('git fetch http://box/git/t muster/t:muster/t');
  expect(command({ repo: remote })).toBe(served);
  expect(command({ repo: remote, pushed: true })).toBe('git fetch https://example.com/a.git muster/t:muster/t');
  expect(command({ repo: null })).toBe('git clone http://127.0.0.1:7420/git/t');
});
