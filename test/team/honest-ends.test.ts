import { writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { LIMITS } from '../../schema/basics/limits.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { call, gate, mail, never, setTask, spawn, write } from '../support/model.ts';

const muster = sharedMuster();
const files = { 'README.md': 'A project\n' };
const job = (subject, fields) => ({ subject, agentType: 'general-purpose', ...fields });
const agree = ({ heard }) => [
  call('SendMessage', { type: 'shutdown_response', request_id: /request_id="([^"]+)"/.exec(heard)[1], approve: true }),
];

describe.concurrent('no work is dropped in silence', () => {
  test('a shutdown deadline does not run out on an agent whose change is being verified', async () => {
    const go = muster.path('go');
    const team = await muster.team({
      files,
      verify: `until [ -e ${go} ] || [ ! -e a.txt ]; do sleep 0.05; done`,
      shutdownTimeoutMs: 1,
      scripts: { ann: [[write('a.txt', 'a')], 'Done.', agree] },
    });
    await team.post('/agents', { name: 'ann', prompt: 'Go.' });
    await team.event('merge.updated', ({ data }) => data.status === 'verifying');
    await team.post('/messages', { to: 'ann', type: 'shutdown_request' });
    // Deadlines fire in order, so once bob's has, ann's has too.
    muster.model.script(team.name, { ann: ['Done.'], bob: [never] });
    await team.post('/agents', { name: 'bob', prompt: 'Go.' });
    await team.post('/messages', { to: 'bob', type: 'shutdown_request' });
    await team.event('agent.status', ({ agent, data }) => agent === 'bob' && data.status === 'stopped');

    writeFileSync(go, '');
    await team.rests();
    expect(team.files()).toContain('a.txt');
  });

  test('a resumed lead goes on with the files that it had when it failed', async () => {
    const team = await muster.team({ files, maxTurns: 1, scripts: { 'team-lead': [[write('a.txt', 'a')], 'Done.'] } });
    await team.rests('failed');
    expect((await team.get('/report')).shelved).toHaveLength(1);
    await team.patch('', { maxTurns: null });
    await team.post('/resume');
    await team.rests();
    expect(team.files()).toContain('a.txt');
    expect((await team.get('/report')).shelved).toEqual([]);
  });

  test("an agent that agrees to shut down reports its subagent's shelved changes", async () => {
    const ann = [[spawn({ run_in_background: true })], 'Waiting.', agree];
    const team = await muster.team({ files, scripts: { ann, 'general-purpose-1': [[write('a.txt', 'a')], never] } });
    await team.post('/agents', { name: 'ann', prompt: 'Go.' });
    await team.reaches('general-purpose-1', 1);
    await team.event('agent.status', ({ data }) => data.waitingOn === 'background');
    await team.post('/messages', { to: 'ann', type: 'shutdown_request' });
    expect((await team.rests('stalled')).reason).toContain('unlanded changes of general-purpose-1');
  });

  test('a failure that no one has seen outlasts later requests', async () => {
    const slow = gate();
    const team = await muster.team({
      scripts: { slow: [slow.hold('Done.')], doomed: [{ status: 404, type: 'not_found_error' }], late: ['Done.'] },
    });
    for (const name of ['slow', 'doomed']) await team.post('/agents', { name, prompt: 'Go.' });
    await team.get('/agents/doomed?wait=100');
    await team.post('/agents', { name: 'late', prompt: 'Go.' });
    slow.open();
    expect(await team.stallsOn('failure')).toContain('doomed failed');
  });
});

describe.concurrent('a task', () => {
  test('hears the result that its blocker gave only as a final answer', async () => {
    const team = await muster.team({
      scripts: { 'task-1': [[setTask(1, 'completed')], 'The port is 8123.'], 'task-2': ['Noted.'] },
    });
    await team.post('/pause');
    await team.post('/tasks', job('Find the port'));
    await team.post('/tasks', job('Use it', { blockedBy: ['1'] }));
    await team.post('/resume');
    await team.rests();
    expect(team.heard('task-2')).toContain('The port is 8123.');
  });

  test('that a worker has started takes a new blocker only by starting over', async () => {
    const team = await muster.team({ scripts: { 'task-2': [never], 'task-2-*': ['Done.'] } });
    await team.post('/tasks', { subject: 'First', owner: 'user' });
    await team.post('/tasks', job('Second'));
    expect((await team.request('PATCH', '/tasks/2', { addBlockedBy: ['1'] })).status).toBe(409);
    expect(await team.patch('/tasks/2', { addBlockedBy: ['1'], status: 'pending' })).toMatchObject({
      ready: false,
      owner: null,
    });
    await team.patch('/tasks/1', { status: 'completed' });
    await team.rests();
  });

  test("cannot be completed over its owner's unlanded changes, even unclaimed", async () => {
    const team = await muster.team({ scripts: { ann: [[write('a.txt', 'a')], never] } });
    await team.post('/agents', { name: 'ann' });
    await team.post('/tasks', { subject: 'Write', owner: 'ann' });
    await team.reaches('ann', 1);
    expect((await team.request('PATCH', '/tasks/1', { status: 'completed' })).body.code).toBe('task_unlanded');
    await team.post('/stop');
  });

  test('fails when its worker neither answers nor changes anything', async () => {
    const team = await muster.team({ scripts: { 'task-1': [{}] } });
    await team.post('/tasks', job('Say something'));
    expect((await team.rests('stalled')).reason).toContain('gave no answer');
  });

  test('cannot be retried for ever by a lead', async () => {
    const lead = ({ step, latest }) =>
      step === 0
        ? [call('TaskCreate', job('Hopeless'))]
        : latest.includes('I give up')
          ? [setTask(1, 'pending')]
          : 'Waiting.';
    const team = await muster.team({
      scripts: { 'team-lead': lead, 'task-1*': [[setTask(1, 'failed', { result: 'No.' })], 'I give up.'] },
    });
    await team.rests('stalled');
    expect((await team.list('/agents')).filter(({ role }) => role === 'worker')).toHaveLength(LIMITS.taskRetries + 1);
  });
});

test('a lead that collects many answers to one question is not taken to go in circles', async () => {
  const names = Array.from({ length: LIMITS.fruitlessWakeUps + 2 }, (_, index) => `reader-${index}`);
  // Each answers only once the lead has heard the one before, so that each answer is a wake-up of its own.
  const heardByLead = (text) =>
    muster.model.request(
      (request) => request.team === 'fan' && request.agent === 'team-lead' && request.latest.includes(text),
    );
  const reader = async ({ agent, step }) => {
    const before = names[names.indexOf(agent) - 1];
    if (step > 0 && before) await heardByLead(`${before} says so.`);
    return step === 0 ? 'Ready.' : `${agent} says so.`;
  };
  const team = await muster.team({ name: 'fan', scripts: { 'reader-*': ['Ready.'] } });
  for (const name of names) await team.post('/agents', { name, type: 'Explore', prompt: 'Get ready.' });
  await team.rests();
  muster.model.script('fan', { 'team-lead': [[mail('*', 'Is it so?')], 'Waiting.'], 'reader-*': reader });
  await team.post('/agents', { name: 'team-lead', prompt: 'Ask them.' });
  await team.rests();
  expect(team.heard('team-lead')).toContain(`${names.at(-1)} says so.`);
});
