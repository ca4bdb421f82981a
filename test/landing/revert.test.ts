import { expect, test } from 'vitest';
import { sharedMuster } from '../support/fixtures.ts';
import { git } from '../support/git.ts';
import { bash, setTask } from '../support/model.ts';
import { job, parentsOf } from './support.ts';

const muster = sharedMuster();
const runs = (command) => [[bash(command)], 'Done.'];
const refusal = async (team, id) => (await team.request('POST', `/tasks/${id}/revert`, {})).body.code;

async function landed(scripts, fields) {
  const team = await muster.team({ files: { a: 'old\n' }, scripts, ...fields });
  await job(team, 'First');
  await team.rests();
  await job(team, 'Second');
  await team.rests();
  return team;
}

test("all of a task's landings are shown, and taken off the branch once", async () => {
  const team = await landed({
    'task-1': [[bash('echo 1 > a')], [setTask(1, 'completed')], ...runs('echo more > extra')],
    'task-2': runs('touch b'),
    'task-1-2': runs('echo again >> a'),
    'task-3': ['Nothing to change.'],
  });
  await team.patch('/tasks/1', { status: 'pending' });
  await job(team, 'Third');
  const { head: before } = await team.rests();
  const { files, patch } = await team.get('/diff?task=1');
  expect(files).toMatchObject([
    { path: 'a', additions: 2, deletions: 1 },
    { path: 'extra', additions: 1, deletions: 0 },
  ]);
  expect((await muster.cli(['diff', team.name, '--task', '1']).exited).stdout).toBe(patch);
  expect(patch).toMatch(/\+1.*\+more.*\+again/s);
  expect((await team.get('/diff?task=3')).files).toEqual([]);
  expect((await team.request('GET', '/diff?task=9')).status).toBe(404);

  await team.post('/pause');
  const { code, stdout } = await muster.cli(['task', 'revert', team.name, '1', '--json']).exited;
  expect([code, JSON.parse(stdout).status]).toEqual([0, 'queued']);
  expect(await refusal(team, 1)).toBe('already_reverted');
  await team.post('/resume');
  const { head } = await team.rests();
  expect([team.files(), team.show('a'), parentsOf(team.repo, head)]).toEqual([['a', 'b'], 'old\n', [before]]);
  expect(git(team.repo, 'log', '-1', '--format=%B', head)).toMatch(
    /^Revert "First"\n\n(This reverts commit \w{40}\.\n){3}\n/,
  );
  expect((await team.list('/tasks')).map(({ reverted }) => reverted)).toEqual([true, false, false]);
  expect((await team.get('/report')).markdown).toContain('## Reverted\n\n- Task 1, First\n');

  await team.post('/tasks', { subject: 'Open' });
  expect(await Promise.all([1, 3, 4, 9].map((id) => refusal(team, id)))).toEqual([
    'already_reverted',
    'nothing_to_revert',
    'task_unfinished',
    'task_not_found',
  ]);
});

test('a revert whose conflict has no markers is not done by leaving the files alone', async () => {
  const team = await landed({
    'task-1': runs('echo first > added'),
    'task-2': runs('echo second >> added'),
    'task-3': [...runs('true'), ...runs('echo second > added')],
  });
  await team.post('/tasks/1/revert');
  await team.rests();
  expect(team.heard('task-3')).toContain('nothing of task 1 would be reverted');
  expect(team.show('added')).toBe('second\n');
});

test('a revert that conflicts goes to an agent, which cannot land it undone', async () => {
  const team = await landed({
    'task-1': runs('echo first > a; touch one'),
    'task-2': runs('echo first second > a'),
    'task-3': [...runs('git checkout HEAD .'), ...runs('echo second > a; rm one')],
  });
  await team.post('/tasks/1/revert');
  await team.rests();
  expect(team.heard('task-3')).toMatch(/change of task 1.*It conflicts in: a.*nothing of task 1 would be reverted/s);
  expect([team.files(), team.show('a'), team.subjects().at(-1)]).toEqual([['a'], 'second\n', 'Revert "First"']);
  expect((await team.get('/tasks/1')).reverted).toBe(true);
});
