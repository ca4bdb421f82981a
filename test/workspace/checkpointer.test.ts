import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { noUserSettings } from '../../workspace/environment/settings.ts';
import { MUSTER_IDENTITY } from '../../workspace/git/git.ts';
import { directObjects } from '../../workspace/hub/team-objects.ts';
import { Layout } from '../../workspace/layout.ts';
import { NO_SANDBOX } from '../../workspace/sandbox/sandbox.ts';
import { Worktree } from '../../workspace/worktree/worktree.ts';
import { commitFiles, git, writeFiles } from '../support/git.ts';

const FILES = {
  'a.txt': 'a\n',
  'a/b': 'b\n',
  'a-b/c/d': 'd\n',
  'p/.gitignore': '[!a-z.]*\n',
  'q/.gitignore': 'x\n',
  'out/tracked': '',
  '.gitignore': '*.log\n!keep.log\n/out/\n',
};
const INCLUDED = [{ path: '.env', mode: 0o600, base64: 'c2VjcmV0' }];

/** Two worktrees of one commit. The second has the short cut switched off. */
async function twins(objectFormat = 'sha1') {
  const dir = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'muster-test-')));
  onTestFinished(() => fs.rmSync(dir, { recursive: true }));
  git(dir, 'init', '--quiet', `--object-format=${objectFormat}`, 'source');
  writeFiles(join(dir, 'source'), FILES);
  git(join(dir, 'source'), 'add', '--force', '.');
  commitFiles(join(dir, 'source'), {});
  /** Which of the two has run a program among its files, each time. */
  const runs = [];
  const make = async (hub, way) => {
    vi.stubEnv('MUSTER_TEST_CHECKPOINTS', way);
    onTestFinished(() => vi.unstubAllEnvs());
    const objects = directObjects(new Layout(dir), { id: 'team', hub, source: { objectFormat } }, false);
    git(dir, 'clone', '--quiet', '--bare', 'source', objects.repo.dir);
    const start = await objects.repo.snapshotOf('HEAD');
    const sandbox = {
      ...NO_SANDBOX,
      programRunner:
        (view) =>
        (...call) => {
          runs.push(hub);
          return NO_SANDBOX.programRunner(view)(...call);
        },
    };
    const source = { identity: MUSTER_IDENTITY };
    const options = { objects, snapshot: start, source, included: INCLUDED, sandbox, userSettings: noUserSettings() };
    const worktree = await Worktree.create(join(dir, hub), options);
    return Object.assign(worktree, { start, objects, inHub: (...args) => git(objects.repo.dir, ...args) });
  };
  const pair = [await make('quick'), await make('plain', 'git')];

  /** Does the same to both, checks that they save the same, and says whether the first did so without git. */
  const apply = async ({ write, command }) => {
    runs.length = 0;
    const [quick, plain] = await Promise.all(
      pair.map(async (worktree) => {
        for (const path of Object.keys(write ?? {})) worktree.noteWrite(path);
        if (write) writeFiles(worktree.root, write);
        else await worktree.shell(command, { ...SHELL, output: worktree.newCapture() });
        return worktree.checkpoint({ ...SAVING, afterCommand: !write });
      }),
    );
    const listings = () => pair.map((worktree) => worktree.inHub('ls-tree', '-r', worktree.snapshot.commit));
    if (quick.snapshot.tree !== plain.snapshot.tree) expect(listings()[0]).toBe(listings()[1]);
    expect(quick.snapshot).toMatchObject({ tree: plain.snapshot.tree, head: plain.snapshot.head });
    expect(runs).toContain('plain');
    return !runs.includes('quick');
  };
  return { pair, apply, runs };
}

const DATES = { GIT_AUTHOR_DATE: '1700000000 +0000', GIT_COMMITTER_DATE: '1700000000 +0000' };
const SHELL = { env: DATES, timeoutMs: 100_000, signal: new AbortController().signal };
const SAVING = { ref: 'refs/checkpoints/test', signal: SHELL.signal };
const [QUICK, BY_GIT] = [true, false];

test.each(['sha1', 'sha256'])(
  'ordinary writes are saved without git, as git would save them, in %s',
  async (format) => {
    const { pair, apply } = await twins(format);
    for (const change of [
      { write: { 'a.txt': 'é\r\n' } },
      { write: { 'a0/new folder/[id].ts': '' } },
      { command: 'true' },
      { command: 'echo x > a.b; chmod +x a/b; echo x > left.log' },
      { command: 'rm -r a-b a0; echo a > a.txt' },
      { write: { 'a-b/c/e': 'e' } },
      { write: { 'a-b/c/e': 'e' } },
    ])
      expect(await apply(change), JSON.stringify(change)).toBe(change.write ? QUICK : BY_GIT);

    const [worktree] = pair;
    const saved = worktree.snapshot;
    expect(worktree.inHub('fsck', '--strict', '--no-dangling', saved.commit)).toBe('');
    await worktree.moveTo(worktree.start);
    expect(git(worktree.root, 'status', '--short', '--ignored')).toBe('!! .env\n!! left.log\n');
    await worktree.moveTo(saved);
    expect(git(worktree.root, 'status', '--short')).toBe(' D a-b/c/d\n M a/b\n?? a-b/c/e\n?? a.b\n');
  },
);

test('whatever git has rules for is left to git', async () => {
  const { apply } = await twins();
  for (const [change, way] of [
    [{ write: { 'out/built': 'x' } }, BY_GIT],
    [{ write: { 'keep.log': 'x' } }, BY_GIT],
    [{ write: { '.env': 'x' } }, BY_GIT],
    [{ write: { one: '1', two: '2' } }, BY_GIT],
    [{ write: { 'p/Hidden': 'x' } }, BY_GIT],
    [{ command: 'rm -r p out' }, BY_GIT],
    [{ command: 'rm -r q' }, BY_GIT],
    [{ command: 'true' }, BY_GIT],
    [{ command: 'mkdir out; echo again > out/tracked' }, BY_GIT],
    [{ write: { 'cache/x': 'x' } }, QUICK],
    [{ command: 'echo "*" > cache/.gitignore' }, BY_GIT],
    [{ command: 'echo y > cache/y' }, BY_GIT],
    [{ command: 'git add --force cache/y' }, BY_GIT],
    [{ write: { '.gitattributes': '*.txt text' } }, BY_GIT],
    [{ write: { 'a.txt': 'one\r\n' } }, BY_GIT],
    [{ command: 'git commit -qam Mine' }, BY_GIT],
    [{ command: 'ln -s /etc/passwd link' }, BY_GIT],
    [{ command: 'ln a/b twin' }, BY_GIT],
    [{ write: { twin: 'both' } }, BY_GIT],
    [{ command: 'rm -r a; echo file > a' }, BY_GIT],
    [{ command: 'git init -q app; echo x > app/x' }, BY_GIT],
    [{ command: 'echo x > "$(printf "bad\\377")"' }, BY_GIT],
  ])
    expect(await apply(change), JSON.stringify(change)).toBe(way);
});

test('after a command that changes nothing, each of the two repositories is asked once', async () => {
  const { pair, apply, runs } = await twins();
  await apply({ command: 'echo x > new; mkdir cache; echo "*" > cache/.gitignore' });
  const { snapshot } = pair[0];
  await apply({ command: 'true' });
  expect(runs.toSorted()).toEqual(['plain', 'plain', 'quick', 'quick']);
  expect(pair[0].snapshot).toEqual(snapshot);
});

test('what a command does is saved, however little shows of it', async () => {
  const { pair, apply } = await twins();
  const [worktree] = pair;
  const saved = (path) => worktree.inHub('show', `${worktree.snapshot.commit}:${path}`);
  for (const digit of '123') {
    await apply({ write: { 'a.txt': 'w\n' } });
    await apply({ command: `touch -r a.txt $HOME/then; echo ${digit} > a.txt; touch -r $HOME/then a.txt` });
    expect(saved('a.txt')).toBe(`${digit}\n`);
  }

  await apply({ command: 'git commit --quiet --allow-empty -m Empty' });
  expect(worktree.inHub('log', '-1', '--format=%s', worktree.snapshot.head)).toBe('Empty\n');

  await apply({ command: 'mkdir cache; echo x > cache/x' });
  await apply({ command: 'echo "*" > cache/.gitignore' });
  expect(() => saved('cache/x')).toThrow();
  await apply({ command: 'git add --force cache/x' });
  expect(saved('cache/x')).toBe('x\n');
});

test('a checkpoint that did not reach the hub is taken again', async () => {
  const [worktree] = (await twins()).pair;
  writeFiles(worktree.root, { late: 'from the background' });
  vi.spyOn(worktree.objects, 'save').mockRejectedValueOnce(new Error('away'));
  await expect(worktree.checkpoint({ ...SAVING, afterCommand: true })).rejects.toThrow('away');
  expect(worktree.snapshot).toEqual(worktree.start);
  await worktree.checkpoint({ ...SAVING, afterCommand: true });
  expect(worktree.inHub('show', `refs/namespaces/team/${SAVING.ref}:late`)).toBe('from the background');
});

test('any run of changes gives the same trees either way', async () => {
  const { apply } = await twins();
  const path = fc.constantFrom(
    'a.txt',
    'a/b',
    'a/c.log',
    'a-b/c/d',
    'n/e/w',
    'n/x',
    'out/y',
    'out/tracked',
    'q/x',
    'z',
  );
  const command = (line) => ({ command: `exec 2>/dev/null; ${line}` });
  const change = fc.oneof(
    { weight: 3, arbitrary: fc.tuple(path, fc.nat(2)).map(([file, n]) => ({ write: { [file]: `${n}\n` } })) },
    {
      weight: 3,
      arbitrary: fc
        .tuple(path, fc.nat(2))
        .map(([file, n]) => command(`mkdir -p $(dirname ${file}); echo ${n} > ${file}`)),
    },
    fc.tuple(path, path).map(([from, to]) => command(`mv ${from} ${to}`)),
    path.map((file) => command(`rm -r ${file.split('/')[0]}`)),
    path.map((file) => command(`chmod +x ${file}`)),
    fc
      .tuple(fc.constantFrom('x', 'e', '*', 'out'), fc.constantFrom('.', 'n', 'q'))
      .map(([rule, folder]) => command(`echo '${rule}' > ${folder}/.gitignore`)),
    fc.constantFrom('git stash -u', 'git add -A', 'git checkout .').map(command),
  );
  const ways = [];
  for (const next of fc.sample(change, {
    seed: Number(process.env.MUSTER_TEST_SEED ?? 1),
    numRuns: Number(process.env.MUSTER_TEST_RUNS ?? 40),
  }))
    ways.push(await apply(next));
  expect(new Set(ways)).toEqual(new Set([QUICK, BY_GIT]));
});
