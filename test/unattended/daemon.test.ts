// Schedules, webhooks and the examples that use them. They mostly wait for clocks, so they share a daemon and overlap.
import { renameSync } from 'node:fs';
import { resolve } from 'node:path';
import { sql } from 'drizzle-orm';
import pino from 'pino';
import { Webhook } from 'standardwebhooks';
import { describe, expect, test } from 'vitest';
import { readConfig } from '../../cli/config/config.ts';
import { openStore } from '../../cli/daemon/daemon.ts';
import { Child, TOKEN } from '../support/deployment.ts';
import { useMuster } from '../support/fixtures.ts';
import { commitFiles } from '../support/git.ts';
import { until } from '../support/holds.ts';
import { answer, FATAL, hire, inbox, problem, refusal, send, start } from '../support/members.ts';
import { bash, call, gate, mail, never, setTask, spawn, write } from '../support/model.ts';
import { startReceiver } from '../support/receiver.ts';
import { TestTeam } from '../support/team.ts';
import { mint } from '../support/tokens.ts';

const muster = useMuster();

const EACH_SECOND = '* * * * * *';
const YEARLY = '0 0 1 7 *';
const now = () => new Date().toISOString();
const wakeUp = (delaySeconds) =>
  call('ScheduleWakeup', { delaySeconds, reason: 'A deployment', prompt: 'Look again.' });
const timerMail = async (team) => (await team.list('/messages')).filter(({ type }) => type === 'timer');

/** Reads a path until what it gives matches. */
const reads = (path, matches) =>
  until(async () => {
    const value = await muster.ok('GET', path);
    return matches(value) && value;
  });

async function receiver(answer) {
  const started = await startReceiver(answer);
  muster.onClose(started.close);
  return started;
}

function example(name, ...args) {
  const script = resolve(import.meta.dirname, `../../examples/${name}.js`);
  const child = new Child(process.execPath, [script, ...args], {
    env: { MUSTER_URL: muster.url, MUSTER_TOKEN: TOKEN },
  });
  muster.children.push(child);
  return child;
}

/** Scripts the teams that a schedule may make in the next minutes. */
function scriptDated(stem, suffixes, scripts) {
  for (const minutes of [0, 1, 2]) {
    const time = new Date(Date.now() + minutes * 60_000).toISOString().slice(0, 16).replace(/[-:]/g, '');
    for (const suffix of suffixes) muster.model.script(`${stem}-${time.replace('T', '-')}${suffix}`, scripts);
  }
}

describe.concurrent('while it runs', () => {
  test("a schedule's mail wakes an agent that the guard holds, and is not from the user", async () => {
    const chatter = (other) => (request) => {
      if (request.heard.includes('Tick')) return 'Heard the timer.';
      return request.results.length > 0 ? 'Sent.' : [mail(other, `Thanks ${request.step}`)];
    };
    const team = await muster.team({ scripts: { ann: chatter('bob'), bob: chatter('ann') } });
    await hire(team, 'bob');
    await start(team, 'ann');
    expect((await team.rests('stalled')).reason).toContain('back and forth');

    const { id } = await team.post('/schedules', { at: now(), to: 'ann', prompt: 'Tick' });
    await team.event('schedule.ended');
    await team.rests();
    expect(team.heard('ann')).toMatch(new RegExp(`from="schedule:${id}" type="timer">\nTick.*approves nothing`, 's'));
    expect(await timerMail(team)).toHaveLength(1);
    expect(await team.request('GET', `/schedules/${id}`)).toMatchObject(problem(404, 'schedule_not_found'));
  });

  test('unread mail does not pile up, and schedules end when deleted, or with their member or team', async () => {
    const [team, other] = [await muster.team(), await muster.team()];
    await hire(team, 'ann', { external: true });
    const add = (to, cron) => team.post('/schedules', { cron, to, prompt: 'Tick' });
    const { id } = await add('ann', EACH_SECOND);
    expect(await team.get()).toMatchObject({ status: 'waiting', reason: 'timer' });
    await team.event('schedule.skipped');
    expect(await team.get(`/schedules/${id}`)).toMatchObject({
      runs: 1,
      lastSkip: { reason: expect.stringContaining('not read') },
    });
    const [first, ...more] = await inbox(team, 'ann');
    expect(more).toEqual([]);
    await team.post('/agents/ann/inbox/ack', { ids: [first.id] });
    expect((await team.get('/agents/ann/inbox?wait=60')).data).toMatchObject([{ content: 'Tick' }]);

    expect((await other.request('DELETE', `/schedules/${id}`)).status).toBe(404);
    await team.post('/agents/ann/stop');
    const late = { cron: YEARLY, to: 'ann', prompt: 'Tick' };
    expect(await team.request('POST', '/schedules', late)).toMatchObject(problem(409, 'agent_ended'));
    await team.request('DELETE', `/schedules/${(await add('user', YEARLY)).id}`);
    expect(await team.get()).toMatchObject({ status: 'idle' });
    await add('user', YEARLY);
    await team.post('/stop');
    expect(await team.list('/schedules')).toEqual([]);
  });

  test('agents set, list and delete their own timers, and `muster run` says what it waits for', async () => {
    const job = (fields) => call('CronCreate', { cron: YEARLY, prompt: 'Report.', ...fields });
    const deleteListed = ({ results }) =>
      [...results.at(-1).text.matchAll(/^Job (\d+)/gm)].map(([, id]) => call('CronDelete', { id }));
    const lead = [
      [job({ durable: true }), job({ cron: EACH_SECOND }), wakeUp(3_000), wakeUp(1), spawn()],
      'Waiting.',
      [call('ScheduleWakeup', { stop: true }), call('CronList')],
      deleteListed,
      'Finished.',
    ];
    muster.model.script('timers', { 'team-lead': lead, '*': [[wakeUp(60)], (request) => request.results[0].text] });
    const run = muster.cli(['run', '-p', '--name', 'timers', '--repo', muster.repo(), 'Watch it']);
    await run.prints(/Waiting until .*, to wake team-lead: A deployment\nSchedule \d+ recurs .* with no end/);
    const team = new TestTeam(muster, 'timers');
    expect(team.results('team-lead', 0)).toEqual([
      answer(`on "${YEARLY}" (UTC)`),
      refusal('five fields'),
      answer('in 3000 seconds.'),
      answer('in 60 seconds, the nearest'),
      answer('Only a lead or a teammate'),
    ]);
    expect(await team.list('/schedules')).toMatchObject([{ cron: YEARLY, agent: 'team-lead' }, { cron: null }]);
    expect(await team.get('/agents/team-lead')).toMatchObject({ status: 'idle' });

    const { id } = await team.post('/schedules', { cron: YEARLY, to: 'team-lead', prompt: 'From outside' });
    await send(team, 'team-lead', 'That will do.');
    await team.reaches('team-lead', 4);
    expect(team.results('team-lead', 3)).toEqual([answer('is deleted'), refusal('from outside the team')]);
    await team.request('DELETE', `/schedules/${id}`);
    expect(await run.exited).toMatchObject({ code: 0, stdout: 'Finished.\n' });
  });

  test('plan mode sets no job, and a failed lead keeps its schedules for when it is resumed', async () => {
    const lead = [[call('CronCreate', { cron: YEARLY, prompt: 'Go.' }), wakeUp(3_600)], FATAL];
    const team = await muster.team({ permissionMode: 'plan', scripts: { 'team-lead': lead } });
    await team.rests('failed');
    expect(team.results('team-lead', 0)).toEqual([refusal('plan mode'), answer('woken')]);
    expect(await team.list('/schedules')).toHaveLength(1);
  });

  test('a run starts from a fresh base, but not on top of the last one, and keeps its secrets', async () => {
    const [repo, working] = [muster.repo(), gate()];
    scriptDated('nightly', [''], { 'team-lead': [working.hold('Done.')] });
    const body = { cron: EACH_SECOND, team: { name: 'nightly', repo, prompt: 'Go.', env: { KEY: 'hunter2-secret' } } };
    const make = () => muster.request('POST', '/v1/schedules', body, { 'idempotency-key': 'nightly' });
    const [made, repeat] = await Promise.all([make(), make()]);
    expect(made).toMatchObject({ status: 201, body: { ...repeat.body, team: { envNames: ['KEY'] } } });
    const path = `/v1/schedules/${made.body.id}`;
    const skipped = await reads(path, ({ skips }) => skips > 0);
    const first = new TestTeam(muster, skipped.lastTeam);
    expect(skipped).toMatchObject({ runs: 1, lastSkip: { reason: expect.stringContaining(first.name) } });
    await first.event('schedule.skipped');
    expect(JSON.stringify([made, skipped, await muster.ok('GET', '/v1/schedules')])).not.toContain('hunter2');

    commitFiles(repo, { 'new.txt': 'new' }, 'Go on');
    await working.reached;
    scriptDated('nightly', ['', `-${made.body.id}-2`], { 'team-lead': [never] });
    working.open();
    const second = new TestTeam(muster, (await reads(path, ({ runs }) => runs === 2)).lastTeam);
    await muster.ok('DELETE', path);
    expect(await second.post('/stop')).toMatchObject({
      envNames: ['KEY'],
      origin: { kind: 'schedule', id: made.body.id },
    });
    expect((await second.get()).base).not.toBe((await first.rests()).base);
  });

  test("only the admin schedules teams or adds webhooks, and a team's body is checked at once", async () => {
    const [team, repo, token] = [await muster.team(), muster.repo(), await mint(muster)];
    for (const path of ['/v1/schedules', '/v1/webhooks', `${team.path}/webhooks`]) {
      for (const method of ['GET', 'POST']) expect((await token.request(method, path)).status, path).toBe(403);
    }
    for (const [body, cause] of [
      [{ repo: muster.path('missing') }, 'no directory'],
      [{ repo, baseRef: 'nowhere' }, 'nowhere'],
      [{ prompt: 'Go.', leadType: 'nobody' }, 'nobody'],
      [{ colour: 'red' }, 'colour'],
    ]) {
      const refused = await muster.request('POST', '/v1/schedules', { cron: YEARLY, team: body });
      expect(refused).toMatchObject({ status: 400, body: { detail: expect.stringContaining(cause) } });
    }
    const { url } = await receiver();
    for (const body of [{ url: 'file:///tmp/x' }, { url: 'nonsense' }, { url, events: ['task.made'] }])
      expect(await team.request('POST', '/webhooks', body)).toMatchObject(problem(400, 'invalid_request'));
  });

  test('events come signed and in order, a failure is tried again, and a dead receiver holds up no other', async () => {
    const elsewhere = await receiver();
    const flaky = await receiver((_, count) => (count === 2 ? [307, { location: elsewhere.url }] : 200));
    const [dead, picky] = [await receiver(never), await receiver()];
    const team = await muster.team();
    const before = (await team.get()).lastSeq;
    await team.post('/webhooks', { url: dead.url });
    const { secret, id } = await team.post('/webhooks', { url: flaky.url.replace('//', '//ann:hunter2@') });
    const forAll = await muster.ok('POST', '/v1/webhooks', { url: picky.url, events: ['task.*', 'team.created'] });
    for (const subject of ['One', 'Two']) await team.post('/tasks', { subject });
    const newer = await muster.team();

    const log = await team.list(`/events?after=${before}`);
    await picky.gets((event) => event.team === newer.name);
    const picked = picky.requests.filter(({ event }) => [team.name, newer.name].includes(event.team));
    expect(picked.map(({ event }) => event.type)).toEqual(['task.created', 'task.created', 'team.created']);
    const { data: attempts } = await reads(
      `${team.path}/webhooks/${id}/deliveries`,
      ({ data }) => data.length > log.length,
    );
    const verified = flaky.requests.map(({ body, headers }) => new Webhook(secret).verify(body, headers));
    expect(verified).toEqual([log[0], log[1], ...log.slice(1)]);
    expect(flaky.requests[0].headers.authorization).toBe(`Basic ${btoa('ann:hunter2')}`);
    const messageId = flaky.requests[1].headers['webhook-id'];
    expect(attempts.slice(1, 3)).toMatchObject([
      { messageId, seq: log[1].seq, attempt: 1, delivered: false, status: 307 },
      { messageId, seq: log[1].seq, attempt: 2, delivered: true, status: 200 },
    ]);
    expect(elsewhere.requests).toEqual([]);
    expect(new Set(dead.requests.map(({ event }) => event.seq))).toEqual(new Set([log[0].seq]));

    const listed = await team.list('/webhooks');
    expect(listed).toMatchObject([{ url: dead.url }, { url: flaky.url, failures: 0 }]);
    expect(JSON.stringify(listed)).not.toContain('whsec_');
    expect(await team.request('DELETE', `/webhooks/${forAll.id}`)).toMatchObject(problem(404, 'webhook_not_found'));
    await muster.ok('DELETE', `/v1/webhooks/${forAll.id}`);
    await muster.ok('DELETE', team.path);
  });

  test('example: a nightly dependency update', async () => {
    const repo = muster.repo({ 'package.json': '{"dependencies": {"left": "1.0.0"}}' });
    const lead = [[write('package.json', '{"dependencies": {"left": "1.1.0"}}')], 'Updated left.'];
    muster.model.script('update-dependencies', {
      'team-lead': [[call('Read', { file_path: 'package.json' })], ...lead],
    });
    const args = [
      repo,
      '--setup=true',
      '--verify=grep left package.json',
      `--registry=${muster.url}`,
      `--cron=${YEARLY}`,
    ];
    for (const more of ['--timezone=UTC', '--now'])
      expect(await example('nightly-dependency-update', ...args, more).exited).toMatchObject({ code: 0, stderr: '' });
    const team = new TestTeam(muster, 'update-dependencies', repo);
    expect(await team.rests()).toMatchObject({ verified: true });
    expect(team.show('package.json')).toContain('1.1.0');
    const schedules = (await muster.ok('GET', '/v1/schedules')).data.filter((each) => each.team.repo === repo);
    expect(schedules).toMatchObject([{ cron: YEARLY }]);
  });

  test('example: a task graph, followed over the WebSocket', async () => {
    muster.model.script('graph', { '*': [({ agent }) => [write(`${agent}.txt`, agent)], 'Done.'] });
    const repo = muster.repo();
    const { code, stdout } = await example('task-graph', repo, 'true', 'graph').exited;
    expect(stdout).toMatch(/(Landed: .*\n){2}Landed: Describe both.*\nThe team is completed.\n.*muster\/graph/);
    expect([code, new TestTeam(muster, 'graph', repo).files().length]).toEqual([0, 4]);
  });

  test('example: a webhook that answers approvals', async () => {
    const scripts = { ann: [[bash('node --version'), bash('echo publish > a'), bash('touch b')], 'Done.'] };
    const team = await muster.team({ permissionMode: 'default', askTools: ['Bash'], scripts });
    const answering = example('approval-webhook', team.name);
    const [, url] = await answering.prints(/ at (\S+)/);
    expect((await fetch(url, { method: 'POST', body: '{"data": {}}' })).status).toBe(401);
    await start(team, 'ann');
    await answering.prints(/left for a person/);
    expect((await team.list('/approvals')).map(({ status }) => status)).toEqual(['approved', 'denied', 'pending']);
    await answering.kill('SIGINT');
    expect(await team.list('/webhooks')).toEqual([]);
  });
});

test('after a crash and days away, all that came due happens once, however many servers there are', async () => {
  const ann = [
    [setTask(1, 'in_progress'), wakeUp(3_600), call('CronCreate', { cron: YEARLY, prompt: 'Report.' })],
    'Waiting.',
    [setTask(1, 'completed')],
    'Done.',
  ];
  const team = await muster.team({ scripts: { ann } });
  await team.post('/tasks', { subject: 'Watch the deployment' });
  await start(team, 'ann');
  // Its task stays open, and it gets no reminder.
  expect(await team.rests('waiting')).toMatchObject({ reason: 'timer', turns: 2 });

  let isUp = false;
  const hook = await receiver(() => (isUp ? 204 : 503));
  const { id } = await team.post('/webhooks', { url: hook.url });
  const before = (await team.get()).lastSeq;
  await team.post('/schedules', { cron: YEARLY, to: 'user', prompt: 'A year has passed.' });
  await reads(`${team.path}/webhooks/${id}`, ({ lastError }) => lastError?.includes('503'));
  const repo = muster.repo();
  const schedule = async (team) =>
    `/v1/schedules/${(await muster.ok('POST', '/v1/schedules', { cron: YEARLY, team })).id}`;
  const [missed, broken] = [await schedule({ name: 'missed' }), await schedule({ repo })];
  for (const each of (await muster.ok('GET', '/v1/schedules')).data)
    if (each.team.prompt) await muster.ok('DELETE', `/v1/schedules/${each.id}`);

  await Promise.all([muster.server.kill(), muster.worker.kill()]);
  renameSync(repo, `${repo}-moved`);
  const store = await openStore(readConfig(muster.env), pino({ level: 'silent' }));
  const longAgo = sql`now() - interval '3 years'`;
  await store.db.execute(sql`update muster.team_schedules set next_at = ${longAgo}`);
  await store.db.execute(
    sql`update muster.mail_schedules set next_at = ${longAgo}, ends_at = ends_at - interval '4 years'`,
  );
  await store.db.execute(sql`update muster.webhooks set attempts = attempts + 1000, retry_at = now()`);
  await store.close();
  [isUp, hook.requests.length] = [true, 0];
  const second = muster.isCluster ? muster.cli(['serve', '--no-worker']) : null;
  await Promise.all([muster.start(), second?.prints(/listening on/)]);

  await team.event('task.updated', ({ data }) => data.status === 'completed');
  const { lastSeq } = await team.rests('waiting');
  expect((await timerMail(team)).map(({ content }) => content)).toEqual([
    'Look again.',
    'Report.',
    'A year has passed.',
  ]);
  // The agent's job has outlived its week.
  expect(await team.list('/schedules')).toMatchObject([{ to: 'user', runs: 1 }]);

  expect(await reads(missed, ({ runs }) => runs > 0)).toMatchObject({
    runs: 1,
    nextAt: expect.stringContaining('-07-01'),
  });
  const teams = (await muster.ok('GET', '/v1/teams?limit=1000')).data;
  expect(teams.filter(({ name }) => name.startsWith('missed-'))).toHaveLength(1);
  const { lastError, nextAt } = await reads(broken, ({ lastError }) => lastError);
  expect(lastError.reason).toContain('no directory');
  expect(Date.parse(nextAt) - Date.parse(lastError.at)).toBe(60_000);

  const log = await reads(`${team.path}/webhooks/${id}/deliveries`, ({ data }) => data.at(-1)?.seq === lastSeq);
  expect(hook.requests.map(({ event }) => event)).toEqual(await team.list(`/events?after=${before}`));
  // The failures are now over 1,000 attempts old.
  expect(log.data.filter(({ delivered }) => !delivered)).toEqual([]);
});
