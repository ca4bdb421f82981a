import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { ownMuster, sharedMuster } from '../support/fixtures.ts';
import { git, writeFiles } from '../support/git.ts';
import { gate, write } from '../support/model.ts';
import { tip } from './support.ts';

const shared = sharedMuster();
const addsB = { 'team-lead': [[write('b', 'new')], 'Done.'] };

/** A clone whose origin turns every push down, each time in other words, until `accept` is called. */
function cloneOfStrictOrigin(muster) {
  const [origin, repo, log] = [muster.repo(), muster.path('clone'), muster.path('pushes')];
  git(muster.dir, 'clone', '--quiet', origin, repo);
  const hook = join(origin, '.git/hooks/pre-receive');
  writeFiles(origin, {
    '.git/hooks/pre-receive': `#!/bin/sh\nprintf x >> ${log}\necho "frozen, request $$"\nexit 1\n`,
  });
  chmodSync(hook, 0o755);
  return { origin, repo, tries: () => readFileSync(log).length, accept: () => rmSync(hook) };
}

test('run exits 1 when its push is rejected, and 0 once a resume has pushed', async () => {
  const { origin, repo, accept } = cloneOfStrictOrigin(shared);
  shared.model.script('rejected', addsB);
  const run = (...args) => shared.cli(['run', ...args, '--output-format', 'json'], { cwd: repo }).exited;
  const first = await run('Go', '--name', 'rejected', '--push');
  expect(first.code).toBe(1);
  expect(JSON.parse(first.stdout)).toMatchObject({
    subtype: 'error_during_execution',
    is_error: true,
    errors: [expect.stringMatching(/could not be pushed.*frozen/s)],
  });

  accept();
  const second = await run('--resume', 'rejected');
  expect([second.code, JSON.parse(second.stdout).subtype]).toEqual([0, 'success']);
  expect(tip(origin, 'muster/rejected')).toBe(tip(repo, 'muster/rejected'));
});

test('a rejected push is tried again, quietly and after a restart too, until it succeeds', async () => {
  const muster = await (await ownMuster()).start();
  const { origin, repo, tries, accept } = cloneOfStrictOrigin(muster);
  const team = await muster.team({ repo, push: true, scripts: addsB });
  const { head, lastSeq, ...view } = await team.rests();
  expect(view).toMatchObject({ pushed: false, published: false, reason: expect.stringContaining('frozen') });
  expect(team.show('b')).toBe('new');

  const before = tries();
  await vi.waitFor(() => expect(tries()).toBeGreaterThan(before), { timeout: 60_000 });
  await muster.server.kill();
  accept();
  await muster.serve();
  await team.event('team.published', ({ data }) => data.pushed);
  expect(await team.get()).toMatchObject({ pushed: true, published: true, reason: null, lastSeq: lastSeq + 2 });
  expect(tip(origin, team.branch)).toBe(head);
});

test('a local branch that is checked out does not block the push, and catches up by itself', async () => {
  const { origin, repo, accept } = cloneOfStrictOrigin(shared);
  accept();
  const start = gate();
  const scripts = { 'team-lead': [start.hold([write('b', 'new')]), 'Done.'] };
  const team = await shared.team({ repo, push: true, scripts });
  await team.event('team.published');
  git(repo, 'switch', '--quiet', team.branch);
  start.open();
  const { head, base, ...view } = await team.rests();
  expect(view).toMatchObject({ pushed: true, published: false, reason: expect.stringContaining('checked out') });
  expect([tip(origin, team.branch), tip(repo)]).toEqual([head, base]);

  git(repo, 'switch', '--quiet', 'main');
  await team.event('team.published', ({ data }) => data.published && data.head === head);
  expect([(await team.get()).reason, tip(repo, team.branch)]).toEqual([null, head]);
});

test('a head that verify has not passed is held back, which is no error', async () => {
  const { origin, repo, accept } = cloneOfStrictOrigin(shared);
  accept();
  const team = await shared.team({ repo, push: true, verify: 'false', scripts: addsB });
  const view = await team.rests('stalled');
  expect(view).toMatchObject({ pushed: false, published: true, reason: expect.not.stringContaining('pushed') });
  expect(git(origin, 'branch', '--list', team.branch)).toBe('');

  await team.patch('', { verify: 'true' });
  expect(await team.rests()).toMatchObject({ pushed: true, reason: null });
});
