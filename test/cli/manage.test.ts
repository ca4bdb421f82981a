import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { whenOf } from '../../cli/schedule/when.ts';
import { Client } from '../../client/index.ts';
import { describeCron, describeTiming } from '../../schema/teams/schedule-text.ts';
import { withChanges } from '../../store/schedules/team-body.ts';
import { TOKEN } from '../support/deployment.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { git } from '../support/git.ts';
import { FATAL, hire } from '../support/members.ts';
import { bash, never, write } from '../support/model.ts';

const muster = sharedMuster();
const cli = (...args) => muster.cli(args, { env: { MUSTER_URL: muster.url } }).exited;
async function json(...args) {
  const { code, stdout, stderr } = await cli(...args, '--json');
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}
/** Runs the command that a line of output names. */
const obey = (output, purpose) => json(...new RegExp(`^${purpose}.*: muster (.*)$`, 'm').exec(output)[1].split(' '));

test('a team with no lead is given work, and mended with the commands that it names', async () => {
  const team = await muster.team({
    files: { 'README.md': 'A project\n' },
    verify: 'echo red base; false',
    onRedBase: 'stop',
    scripts: {
      'task-1': [[write('a.txt', 'one\u001b[2J\nStep 9, from nobody\n')], 'Wrote it.'],
      'task-2': [FATAL],
      'task-2-2': [FATAL],
      'task-2-3': ['Done.'],
      'task-4': [[write('b.txt', 'two\n')], 'Wrote that too.'],
    },
  });
  const { name } = team;
  await team.event('team.base_checked');
  expect(await json('task', 'add', name, 'Write a\n\nIn full.')).toMatchObject({
    subject: expect.stringMatching(/^Write a/),
    description: 'Write a\n\nIn full.',
    owner: 'task-1',
  });
  await team.rests('stalled');
  expect((await cli('status', name)).stdout).toMatch(/Change the checks: muster set \S+ --verify.*--on-red-base land/s);
  expect((await cli('set', name, '--review', 'Nobody')).stderr).toMatch(/^muster: --review: .*"Nobody"/);
  expect((await cli('set', name, '--max-turns', '99')).stdout).toMatch(/^Changed --max-turns\.\nTeam \S+ is stalled/);
  const changes = ['--verify', 'echo all green', '--max-budget-usd', '50', '--unset', 'on-red-base'];
  expect(await json('set', name, ...changes)).toMatchObject({ maxBudgetUsd: 50, onRedBase: 'land' });
  await team.rests();

  const failed = await cli('run', '--resume', name, 'Be doomed');
  expect(failed.code).toBe(1);
  expect(await obey(failed.stderr, 'Leave it be')).toMatchObject({ dismissedAt: expect.any(String) });
  await obey(failed.stderr, 'Try a task again');
  await team.rests('stalled');
  await json('task', 'add', name, 'Spare', '--after', '2', '--unassigned');
  expect((await cli('task', 'list', name)).stdout).toMatch(
    /^Task 1 \(completed, task-1\).*\nTask 2 \(failed, task-2-2\): Be doomed\n {2}.*scripted failure.*\nTask 3 \(pending, after 2\): Spare\n$/,
  );
  expect(await json('task', 'assign', name, '2')).toMatchObject({ owner: 'task-2-3' });
  await team.rests('stalled');
  expect(await obey((await cli('status', name)).stdout, 'Go without it')).toMatchObject({ id: '3', status: 'deleted' });
  expect((await cli('task', 'retry', name, '2', '--agent', 'nobody')).stderr).toContain('no agent type "nobody"');
  expect(await cli('run', '--resume', name, 'Write b')).toMatchObject({ code: 0 });
  expect(team.files()).toEqual(['README.md', 'a.txt', 'b.txt']);

  const [transcript, turns, merges, unnamed, teams] = await Promise.all([
    cli('logs', name, 'task-1'),
    json('logs', name, 'task-1'),
    cli('logs', name, '--task', '1'),
    cli('logs', name),
    cli('teams'),
  ]);
  expect(teams.stdout.split('\t').slice(4)).toEqual([team.repo, 'admin', 'Write a', '', '', '\n']);
  expect(transcript.stdout).toMatch(/Step 1, from task-1\n {2}→ Write\n {4}file_path: a\.txt\n.*←.*Wrote it\./s);
  expect(transcript.stdout.match(/^\S.*/gm)).toEqual([
    'To task-1',
    'Step 1, from task-1',
    'To task-1',
    'Step 2, from task-1',
  ]);
  expect(turns.map(({ index, steps }) => [index, ...steps])).toEqual([[1], [2, 1], [3], [4, 2]]);
  expect(transcript.stdout).not.toContain('\u001b');
  expect(merges.stdout).toMatch(/^Merge \d+ \(landed, task-1\): Write a.*\nall green\n/s);
  expect(unnamed).toMatchObject({ code: 2, stderr: expect.stringContaining(`muster logs ${name} task-1`) });

  const client = new Client({ url: muster.url, token: TOKEN });
  const markdown = await client.call('getReport', { team: name, query: { format: 'markdown' } });
  expect(markdown).toContain('Write b');
  expect(await json('delete', name)).toEqual({ team: name, deleted: true, work: [], problem: null });
  expect(team.files()).toHaveLength(3);
});

test('publish fails while the remote is away, and pushes once it is there', async () => {
  const [repo, remote] = [muster.repo(), muster.path('remote')];
  git(repo, 'remote', 'add', 'origin', remote);
  const team = await muster.team({ repo, push: true, scripts: { 'team-lead': [[write('a.txt', 'a')], 'Done.'] } });
  await team.rests();
  const [status, failed] = [await cli('status', team.name), await cli('publish', team.name)];
  expect(failed).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('could not be pushed') });
  git(muster.dir, 'init', '--quiet', '--bare', remote);
  const { head } = await obey(status.stdout, 'Publish again');
  expect(git(remote, 'rev-parse', team.branch).trim()).toBe(head);
});

test('status shows what a stop has shelved, and delete does not lose it unless forced', async () => {
  const team = await muster.team({ files: { a: 'a' }, scripts: { 'team-lead': [[write('b.txt', 'b')], never] } });
  await team.reaches('team-lead', 1);
  await team.post('/stop');
  const [status, kept, logs] = await Promise.all([
    cli('status', team.name),
    cli('delete', team.name),
    cli('logs', team.name),
  ]);
  expect(status.stdout).toMatch(/are shelved:\n {2}team-lead: refs\/shelved\/team-lead-\w+\n.*git fetch http/);
  expect(kept).toMatchObject({ code: 1, stdout: expect.stringMatching(/^Kept .*the shelved changes of team-lead/s) });
  expect(logs.stdout).toContain('from team-lead');
  expect(await json('delete', team.name, '--force')).toMatchObject({ deleted: true });
  expect((await team.request('GET', '')).status).toBe(404);
});

test('a schedule is made without cron, keeps its secrets through a change, and fires as changed', async ({
  onTestFinished,
}) => {
  const [envFile, seen] = [muster.path('env'), muster.path('seen')];
  writeFileSync(envFile, 'KEY=a-long-secret\n');
  muster.model.script('*', { 'team-lead': [[bash(`echo "$KEY" > ${seen}`)], 'Done.'] });
  const flags = ['--repo', muster.repo(), '--name', 'nightly', '--env-file', envFile, '--max-turns', '1'];
  const when = ['--every', 'weekday', '--at', '22:00', '--timezone', 'Europe/Berlin'];
  const { id, ...made } = await json('schedule', 'add', 'Look', ...when, ...flags, '--allowedTools', 'Bash');
  onTestFinished(() => muster.request('DELETE', `/v1/schedules/${id}`));
  expect(made).toMatchObject({ cron: '0 22 * * 1-5', team: { prompt: 'Look', envNames: ['KEY'] } });

  expect((await cli('schedule', 'set', id, 'Look again', '--at', '6:30', '--unset', 'max-turns')).stdout).toMatch(
    /: Every weekday at 06:30, Europe\/Berlin\n.*: Look again\n {2}Next: \w{3} \d+ \w+ \d{4} at 06:30\.\n$/,
  );
  const path = `/v1/schedules/${id}`;
  for (const body of [{ cron: '61 * * * *' }, { timezone: 'Mars' }, { team: { baseRef: 'gone' } }, { team: { x: 1 } }])
    expect((await muster.request('PATCH', path, body)).status).toBe(400);
  await muster.ok('PATCH', path, { at: new Date().toISOString() });
  expect((await muster.model.request(({ team, step }) => team === 'nightly' && step === 1)).heard).toContain('again');
  expect(readFileSync(seen, 'utf8')).toBe('a-long-secret\n');
  expect((await cli('schedule', 'list')).stdout).toContain(
    'It will not fire again. It has started 1 team, last nightly.',
  );
  expect(await json('schedule', 'remove', id)).toEqual({ id, deleted: true });
  expect((await muster.request('GET', path)).status).toBe(404);
});

test("a team's own schedules and webhooks are added, changed, listed and removed", async () => {
  const team = await muster.team({ scripts: { ann: ['Read.'] } });
  await hire(team, 'ann');
  const ofTeam = ['--team', team.name];
  const [{ id }, hook, wrong] = await Promise.all([
    json('schedule', 'add', 'Look', ...ofTeam, '--to', 'ann', '--at', '2090-01-31 09:00', '--timezone', 'Asia/Tokyo'),
    // No such event comes, so nothing is sent.
    json('webhook', 'add', `${muster.model.url}/hook`, ...ofTeam, '--event', 'workflow.*'),
    cli('schedule', 'add', 'Look', ...ofTeam, '--every', 'hour', '--verify', 'true'),
  ]);
  expect(hook.secret).toMatch(/^whsec_/);
  expect(wrong).toMatchObject({ code: 2, stderr: expect.stringMatching(/--verify.*cannot be used with.*--team/) });
  const [schedules, hooks] = await Promise.all([cli('schedule', 'list', ...ofTeam), cli('webhook', 'list', ...ofTeam)]);
  expect(schedules.stdout).toContain('Once, on Tue 31 Jan 2090 at 09:00, Asia/Tokyo\n  Mails ann: Look');
  expect(hooks.stdout).toBe(`Webhook ${hook.id}: workflow.* to ${hook.url}\n`);

  await Promise.all([
    json('schedule', 'set', id, 'Look now', ...ofTeam, '--at', new Date().toISOString()),
    json('webhook', 'remove', hook.id, ...ofTeam),
  ]);
  expect((await team.reaches('ann', 0)).heard).toContain('Look now');
  expect([await team.list('/schedules'), await team.list('/webhooks')]).toEqual([[], []]);
});

describe('when a schedule fires', () => {
  test('is read from the flags, which leave alone what they do not name', () => {
    const current = { cron: '0 22 * * 1-5', at: null, timezone: 'Asia/Tokyo' };
    expect(whenOf({ every: 'sun,Thursday' }, current)).toEqual({ cron: '0 22 * * 0,4', timezone: 'Asia/Tokyo' });
    expect(whenOf({}, current)).toEqual({ timezone: 'Asia/Tokyo' });
    const tonight = whenOf({ at: '23:30', timezone: 'Asia/Tokyo' }).at;
    expect(tonight).toMatch(/T14:30:00/);
    expect(Date.parse(tonight) - Date.now()).toBeLessThanOrEqual(86_400_000);
    for (const flags of [
      {},
      { every: 'day' },
      { every: 's', at: '9:00' },
      { at: '25:00' },
      { at: '9:00', timezone: 'X' },
    ])
      expect(() => whenOf(flags)).toThrow(/--(every|at|timezone)/);
  });

  test('is said in words, unless those would be wrong', () => {
    const timing = { cron: '5 7 * * 7,1,4', at: null, timezone: 'UTC' };
    expect(describeTiming(timing)).toBe('Every Monday, Thursday and Sunday at 07:05, UTC');
    expect(describeCron('0 3 1 * MON')).toBe('At 03:00, on day 1 of the month, and on Monday');
    expect(describeCron('@daily')).toBe('At 00:00, every day');
    for (const cron of ['0 0 ? * * *', '0 3 */1 * 1', '0 3 * * 5#L']) expect(describeCron(cron)).toContain(`"${cron}"`);
  });
});

test("a repository's address that is sent back as it was read keeps its password", () => {
  const team = { repo: 'https://me:secret@forge.test/a.git', verify: 'true', review: null };
  const kept = withChanges(team, { repo: 'https://forge.test/a.git', verify: null });
  expect(kept).toEqual({ repo: team.repo, review: null });
  expect(withChanges(team, { repo: 'https://forge.test/b.git' }).repo).toBe('https://forge.test/b.git');
});
