import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { TeamSummary } from '../../schema/teams/summary.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { commitFiles, git, writeFiles } from '../support/git.ts';
import { bash, gate, never, setTask, write } from '../support/model.ts';
import { mint } from '../support/tokens.ts';

const muster = sharedMuster();

async function summaryOf(team) {
  const { data } = await muster.ok('GET', '/v1/team-summaries');
  return TeamSummary.parse(data.find(({ name }) => name === team.name));
}

test('a summary says what a team needs, and whether that is for a person', async () => {
  const writes = { 'team-lead': [[write('a.txt', 'a')], '## Summary\n\nDone.\nAll of it.'] };
  const [poor, red, remote, broke, paused] = await Promise.all([
    muster.team({ maxBudgetUsd: 0.0001, scripts: writes }),
    muster.team({ files: { 'a.txt': '' }, verify: 'false', onRedBase: 'stop', scripts: { 'team-lead': never } }),
    muster.team({ repo: `file://${muster.repo()}`, scripts: writes }),
    muster.team({ scripts: { 'team-lead': () => ({ status: 402, type: 'billing_error', message: 'Top up' }) } }),
    muster.team({ description: 'For later' }),
  ]);
  await paused.post('/pause');
  const ends = [poor.rests('waiting'), red.rests('stalled'), remote.rests(), broke.rests('waiting')];
  await Promise.all(ends);

  const needs = (...list) => ({ goal: 'Do the work.', state: 'attention', needs: list });
  expect(await summaryOf(poor)).toMatchObject(needs({ kind: 'budget' }));
  expect(await summaryOf(red)).toMatchObject(needs({ kind: 'red_base', needsPerson: true }));
  expect(await summaryOf(remote)).toMatchObject({ ...needs({ kind: 'unpushed' }), result: 'Done.' });
  expect(await summaryOf(broke)).toMatchObject(
    needs({ kind: 'outage', detail: expect.stringContaining('Top up'), since: expect.any(String) }),
  );
  expect(await summaryOf(paused)).toMatchObject({ goal: 'For later', state: 'held', needs: [{ kind: 'paused' }] });

  await remote.patch('', { push: true });
  await remote.rests();
  await poor.post('/stop');
  for (const team of [remote, poor]) expect(await summaryOf(team)).toMatchObject({ state: 'resting', needs: [] });
  const own = await (await mint(muster, { team: red.name })).request('GET', '/v1/team-summaries');
  expect(own.body.data.map(({ name }) => name)).toEqual([red.name]);
});

test('a dismissed team goes on, and comes back only for something new', async () => {
  const second = gate();
  const team = await muster.team({
    permissionMode: 'default',
    scripts: {
      'task-1': [[bash('touch a')], [setTask(1, 'failed', { result: 'No way' })], 'Sorry.'],
      'task-2': [second.hold([bash('touch b')]), 'Done.'],
    },
  });
  for (const subject of ['First job', 'Second job'])
    await team.post('/tasks', { subject, agentType: 'general-purpose' });
  const first = (await team.event('approval.requested')).data;
  expect(await summaryOf(team)).toMatchObject({ goal: 'First job', status: 'running', state: 'attention' });
  const dismissedAt = async () => (await team.get()).dismissedAt;
  const answer = ({ id }) => team.post(`/approvals/${id}`, { approve: false });

  expect(await team.post('/dismiss')).toMatchObject({ status: 'running', dismissedAt: expect.any(String) });
  await team.patch('', { maxTurns: 50 });
  expect(await dismissedAt()).not.toBeNull();
  second.open();
  const next = (await team.event('approval.requested', ({ data }) => data.id !== first.id)).data;
  expect(await summaryOf(team)).toMatchObject({ dismissedAt: null, needs: [{ kind: 'approval', count: 2 }] });

  await team.post('/dismiss');
  await answer(next);
  await team.rests('waiting');
  expect(await dismissedAt()).not.toBeNull();
  await answer(first);
  const { updatedAt } = await team.rests('stalled');
  const stalled = await summaryOf(team);
  expect([stalled.dismissedAt, stalled.needs[0]]).toMatchObject([
    null,
    { kind: 'failed_task', detail: '#1 First job' },
  ]);

  expect((await team.post('/dismiss')).updatedAt).toBe(updatedAt);
  expect((await team.post('/stop')).dismissedAt).not.toBeNull();
  expect((await team.post('/undismiss')).dismissedAt).toBeNull();
});

test("a repository's settings and agent types are read by path or by URL, and nothing is kept", async () => {
  const repo = muster.repo({
    '.muster.json': '{ "verify": "make" } // a comment',
    '.claude/agents/boss.md': '---\nname: boss\ndescription: Leads.\n---\nLead.\n',
  });
  git(repo, 'checkout', '--quiet', '-b', 'broken');
  commitFiles(repo, { '.muster.json': '{ "verfy": "make" }' });
  git(repo, 'checkout', '--quiet', 'main');
  writeFiles(repo, { '.muster.json': '{ "verify": "make all" }' });
  const hubs = () => readdirSync(`${muster.dataDir}/hubs`).sort();
  const before = hubs();
  const path = '/v1/repositories/inspect';
  const inspect = (body) => muster.ok('POST', path, body);
  const boss = { name: 'boss', description: 'Leads.', source: 'project' };

  expect(await inspect({ repo })).toMatchObject({ settings: { verify: 'make all' }, isSandboxed: false });
  for (const named of [repo, `file://${repo}`]) {
    const { settings, agentTypes } = await inspect({ repo: named, baseRef: 'main' });
    expect([settings, agentTypes.at(-1)]).toEqual([{ verify: 'make' }, boss]);
    const broken = await inspect({ repo: named, baseRef: 'broken' });
    expect(broken).toMatchObject({ settings: null, problem: expect.stringMatching(/\.muster\.json.*verfy/) });
    const missing = await muster.request('POST', path, { repo: named, baseRef: 'gone' });
    expect(missing.body).toMatchObject({ code: 'invalid_repo', detail: expect.stringContaining('gone') });
  }
  expect(await inspect({})).toMatchObject({ settings: null, problem: null });
  expect(hubs()).toEqual(before);

  const person = await mint(muster, { person: { name: 'A person', email: 'person@example.com' }, repos: [repo] });
  expect((await person.request('POST', path, { repo })).body.settings).toEqual({ verify: 'make' });
  expect((await person.request('POST', path, { repo: muster.repo() })).status).toBe(403);
  await person.revoke();
});
