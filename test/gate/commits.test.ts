import { execFileSync } from 'node:child_process';
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { job, leadRuns, statuses } from '../landing/support.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { git } from '../support/git.ts';
import { bash, call, gate, setTask, spawn, write } from '../support/model.ts';

const muster = sharedMuster();

const files = { 'README.md': 'A project\n' };
const messageOf = (team, back = 0) => git(team.repo, 'log', '-1', '--format=%B', `${team.branch}~${back}`).trimEnd();
const commit = (flags) => `git add -A && git commit -q ${flags}`;
const ours = (team) => `Muster-Team: ${team.name}\nMuster-Agent: team-lead`;
const SIGN_OFF = 'Signed-off-by: Muster <muster@localhost>';

test("the agent's message lands, with its trailers beside Muster's, which it cannot forge", async () => {
  const message = `-s -m "feat(b): add b" -m "Why it is so." -m "Muster-Task: 99"`;
  const team = await muster.team({ files, scripts: leadRuns(`touch b; ${commit(message)}`, 'touch uncommitted') });
  await team.rests();
  expect(messageOf(team)).toBe(`feat(b): add b\n\nWhy it is so.\n\n${SIGN_OFF}\n${ours(team)}`);
  expect(team.files()).toContain('uncommitted');
  expect(await team.list('/merges')).toMatchObject([{ subject: 'feat(b): add b' }]);
});

test('several commits become one message, without those that were amended away', async () => {
  const steps = [`touch a; ${commit('-m wip')}`, commit('--amend -sm "Add a"'), `touch b; ${commit('--fixup HEAD')}`];
  const team = await muster.team({
    files,
    scripts: leadRuns(...steps, `touch c; ${commit('-sm "Test a" -m "With c."')}`),
  });
  await team.rests();
  expect(messageOf(team)).toBe(`Add a\n\n* Test a\n\nWith c.\n\n${SIGN_OFF}\n${ours(team)}`);
});

test('trailers stay trailers beside a line that is none', async () => {
  const message = String.raw`-m Fix -m "$(printf 'Fixes #12\n${SIGN_OFF}')"`;
  const team = await muster.team({ files, scripts: leadRuns(`touch b; ${commit(message)}`) });
  await team.rests();
  expect(messageOf(team)).toBe(`Fix\n\nFixes #12\n\n${SIGN_OFF}\n${ours(team)}`);
});

test.each([
  [
    'rewords its commit after a conflict',
    `echo mine >first; ${commit('-m Wrong')}`,
    `echo both >first; ${commit('--amend -m Right')}`,
    'Right',
  ],
  [
    'amends its commit after a conflict',
    `echo mine >first; ${commit('-m Mine')}`,
    `echo both >first; ${commit('--amend --no-edit')}`,
    'Mine',
  ],
])('an agent that %s takes nothing from the change before', async (_, first, second, subject) => {
  const held = gate();
  const scripts = {
    'task-1': [[bash(first)], held.hold('Done.'), [bash(second)], 'Done.'],
    'task-2': [[bash(`echo theirs >first; ${commit('-m Theirs -m "Closes #1"')}`)], 'Done.'],
  };
  const team = await muster.team({ files, scripts });
  await job(team, 'One');
  await held.reached;
  await job(team, 'Two');
  await team.event('merge.updated', ({ data }) => data.status === 'landed');
  held.open();
  await team.rests();
  expect(messageOf(team)).toMatch(new RegExp(`^${subject}\n\nMuster-Team`));
  expect(team.show('first')).toBe('both\n');
});

test.each([
  ['adds a file', ['touch two'], 'a\n'],
  ['conflicts', ['echo b >one; touch two', 'grep -q "<<<" one && echo ab >one'], 'ab\n'],
])('an agent that branches from main and %s undoes nothing that has landed', async (_, [first, second], one) => {
  const scripts = {
    'task-1': [[write('one', 'a\n')], 'Done.'],
    'task-2': [[bash(`git checkout -qb feat main; ${first}; ${commit('-m Two')}`)], 'Done.', [bash(second)], 'Done.'],
  };
  const team = await muster.team({ files, scripts });
  await job(team, 'One');
  await job(team, 'Second', { blockedBy: ['1'] });
  await team.rests();
  expect([team.files(), team.show('one'), team.subjects().at(-1)]).toEqual([['README.md', 'one', 'two'], one, 'Two']);
});

test('the message survives a conflict, and does not stay for the next change', async () => {
  const held = gate();
  const scripts = {
    'team-lead': [
      [
        call('TaskCreate', { subject: 'Mine', description: 'x' }),
        bash(`echo a >README.md; ${commit('-m "docs: say a"')}`),
      ],
      held.hold([setTask(1, 'completed')]),
      [write('README.md', 'a b\n'), setTask(1, 'completed')],
      [write('next.txt', '')],
      'Done.',
    ],
    'task-2': [[write('README.md', 'b\n')], 'Done.'],
  };
  const team = await muster.team({ files, scripts });
  await held.reached;
  await job(team, 'Theirs');
  await team.event('merge.updated', ({ data }) => data.status === 'landed');
  held.open();
  await team.rests();
  expect(await statuses(team)).toEqual(['landed', 'conflict', 'landed', 'landed']);
  expect(team.subjects()).toEqual(['Start', 'Theirs', 'docs: say a', 'Do the work']);
});

test.each([
  ['serves when its parent wrote none', [], 'feat: from below'],
  ["gives way to its parent's", [[bash(commit('-m "feat: whole"'))]], 'feat: whole'],
])("a subagent's message %s", async (_, steps, subject) => {
  const scripts = {
    'team-lead': [[spawn()], ...steps, 'Done.'],
    'general-purpose-1': [[bash(`touch a; ${commit('-m "feat: from below"')}`)], 'Done.'],
  };
  const team = await muster.team({ files, scripts });
  await team.rests();
  expect(messageOf(team)).toBe(`${subject}\n\n${ours(team)}`);
});

test.each([
  ['Add a --json flag.', 'Add a --json flag'],
  ['Three tickets for tonight. They are independent.', 'Add a.js and b.js'],
  [`Please ${'do all of this '.repeat(9)}`, 'Add a.js and b.js'],
])('with no commit, the goal %j gives a clean subject and no chat', async (prompt, subject) => {
  const team = await muster.team({ files, prompt, scripts: leadRuns('touch a.js b.js') });
  await team.rests();
  expect(messageOf(team)).toBe(`${subject}\n\n${ours(team)}`);
});

test("a task's long subject is cut between words", async () => {
  const team = await muster.team({ files, scripts: { 'task-1': [[write('a', '')], 'Anything else?'] } });
  await job(team, `Rename ${'everything '.repeat(9)}`);
  await team.rests();
  expect(messageOf(team)).toMatch(/^Rename( everything){5}\n\nMuster-Team/);
});

test('control characters and secrets reach neither a message nor the report', async () => {
  const message = String.raw`-m "$(printf 'fix: \033[31mred\033[0m\a')" -m "key $KEY"`;
  const scripts = { 'team-lead': [[bash(`touch a; ${commit(message)}`)], 'Done \x1b]0;title\x07\u202e\b.'] };
  const team = await muster.team({ files, env: { KEY: 'very-secret-value' }, scripts });
  await team.rests();
  expect(messageOf(team)).toBe(`fix: red\n\nkey [masked $KEY]\n\n${ours(team)}`);
  expect((await team.get('/report')).markdown).toContain('\nDone .\n');
});

test('commits are signed where the user signs, and wait while the key is away', async () => {
  const [repo, key] = [muster.repo(), muster.path('key')];
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', `${key}-away`]);
  writeFileSync(`${key}-signers`, `* ${readFileSync(`${key}-away.pub`)}`);
  const settings = { 'commit.gpgSign': 'yes', 'gpg.format': 'ssh', 'user.signingKey': key };
  for (const setting of Object.entries(settings)) git(repo, 'config', ...setting);
  const team = await muster.team({ repo, scripts: leadRuns(`touch a; ${commit('-m "Add a"')}`) });
  expect(await team.stallsOn('merge')).toMatch(/cannot land, because the commit could not be signed/);

  renameSync(`${key}-away`, key);
  await team.post('/resume');
  await team.rests();
  const trust = `gpg.ssh.allowedSignersFile=${key}-signers`;
  expect(git(repo, '-c', trust, 'log', '-1', '--format=%G? %s', team.branch)).toBe('G Add a\n');

  writeFileSync(`${repo}/draft`, '');
  const dirty = await muster.team({ repo, includeDirty: true });
  await dirty.event('team.published');
  expect(git(repo, '-c', trust, 'log', '-1', '--format=%G? %s', dirty.branch)).toMatch(/^G Uncommitted/);
});
