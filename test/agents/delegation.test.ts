import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ownMuster, useMuster } from '../support/fixtures.ts';
import { writeFiles } from '../support/git.ts';
import { shellHold, until } from '../support/holds.ts';
import { call, spawn, write } from '../support/model.ts';

const muster = useMuster({ env: { MUSTER_CONCURRENCY: '1' } });

test('twelve subagents start together on one slot, and all their files reach the branch', async () => {
  const names = Array.from({ length: 12 }, (_, index) => `general-purpose-${index + 1}`);
  const team = await muster.team({
    files: { 'README.md': 'A project\n' },
    scripts: {
      'team-lead': [names.map(() => spawn()), 'Done.'],
      'general-purpose-*': [({ agent }) => [write(`${agent}.txt`, agent)], ({ agent }) => `${agent} is done.`],
    },
  });

  await team.rests();
  expect(team.results('team-lead', 0).map(({ text }) => text.split('\n')[0])).toEqual(
    names.map((name) => `${name} is done.`),
  );
  expect(team.files()).toEqual(['README.md', ...names.map((name) => `${name}.txt`).sort()]);
  const events = await team.list('/events');
  const firstDone = events.findIndex(({ type, data }) => type === 'agent.status' && data.status === 'completed');
  expect(events.findLastIndex(({ type }) => type === 'agent.created')).toBeLessThan(firstDone);
});

test("three nested subagents on one slot see their parents' uncommitted files, and a fourth is refused", async () => {
  const level = (depth) => [
    [call('Read', { file_path: `${depth - 1}.txt` }), write(`${depth}.txt`, `level ${depth}`), spawn()],
    'Done.',
  ];
  const team = await muster.team({
    files: { 'README.md': 'A project\n' },
    scripts: {
      'team-lead': [[write('0.txt', 'level 0'), spawn()], 'Done.'],
      'general-purpose-1': level(1),
      'general-purpose-2': level(2),
      'general-purpose-3': level(3),
    },
  });

  await team.rests();
  const [read, , tooDeep] = team.results('general-purpose-3', 0);
  expect(read.text).toContain('level 2');
  expect(tooDeep).toMatchObject({ isError: true, text: expect.stringContaining('3 deep') });
  expect(team.files()).toEqual(['0.txt', '1.txt', '2.txt', '3.txt', 'README.md']);
});

test("an Explore agent's files are laid out ahead, which holds up nothing, and expire if it never reads them", async () => {
  const muster = await ownMuster({ env: { MUSTER_WORKTREE_IDLE_MS: '100' } });
  const [checkout, bin] = [shellHold(muster.path('hold')), muster.path('bin')];
  const realGit = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
  const script = `#!/bin/sh\ncase "$GIT_DIR" in */reading-*) ${checkout.command} ;; esac\nexec '${realGit}' "$@"\n`;
  writeFiles(bin, { git: script });
  chmodSync(join(bin, 'git'), 0o755);
  muster.env.PATH = `${bin}:${muster.env.PATH}`;
  await muster.start();
  const isOnDisk = () => spawnSync('find', [muster.dir, '-name', 'reading-*'], { encoding: 'utf8' }).stdout !== '';

  const team = await muster.team({
    files: { 'README.md': 'A project\n' },
    scripts: { 'team-lead': [[spawn({ subagent_type: 'Explore' })], 'Done.'], 'explore-*': ['Nothing.'] },
  });
  await checkout.reached();
  await team.rests();
  expect(team.results('team-lead', 0)[0].text).toContain('Nothing.');
  expect(isOnDisk()).toBe(true);
  checkout.open();
  await until(() => !isOnDisk());
});
