import { describe, expect, test } from 'vitest';
import { LIMITS } from '../../schema/basics/limits.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { answer, becomes, FATAL, hire, mailIn, problem, refusal, send, start, waitsOn } from '../support/members.ts';
import { call, gate, mail, never, setTask, spawn, write } from '../support/model.ts';

const muster = sharedMuster();
const addTask = (team, fields = {}) => team.post('/tasks', { subject: 'Work', ...fields });
const doTask = (id) => [setTask(id, 'in_progress'), setTask(id, 'completed')];

describe('dispatch', () => {
  test('a ready task wakes its owner and no one else, and only once its blocker is done', async () => {
    const team = await muster.team({ scripts: { bob: [doTask(2), 'Done.'] } });
    for (const name of ['ann', 'bob']) await hire(team, name);
    await addTask(team, { owner: 'user' });
    await addTask(team, { owner: 'bob', blockedBy: ['1'] });
    expect((await team.rests('waiting')).reason).toBe('external');
    expect(team.asked('bob')).toEqual([]);

    await team.patch('/tasks/1', { status: 'completed' });
    await team.rests();
    expect(team.asked('ann')).toEqual([]);
  });

  test('an unowned task goes to one idle writer at a time; a reader gets only what it is given', async () => {
    const team = await muster.team({
      scripts: { ann: ['Not for me.'], bob: [doTask(1), 'Done.'], reader: ['It is in main.ts.'] },
    });
    await hire(team, 'reader', { type: 'Explore' });
    for (const name of ['ann', 'bob', 'cy']) await hire(team, name);
    await addTask(team);
    await team.rests();
    expect(['reader', 'ann', 'bob', 'cy'].map((name) => team.asked(name).length)).toEqual([0, 1, 2, 0]);

    await addTask(team, { owner: 'reader' });
    await team.rests();
    expect((await team.get('/tasks/2')).result).toBe('It is in main.ts.');
  });

  test('a teammate that passed on a task is woken again when it is made the owner, or the team resumes', async () => {
    const team = await muster.team({ scripts: { ann: ['No.', 'Still no.', doTask(1), 'Done.'] } });
    await hire(team, 'ann');
    await addTask(team);
    expect(await team.stallsOn('tasks')).toContain('no one has taken it');
    await team.patch('/tasks/1', { owner: 'ann' });
    expect((await team.rests('stalled')).reason).toContain('ann has not started it');
    expect(team.asked('ann')).toHaveLength(2);
    await team.post('/resume');
    await team.rests();
  });

  test('an owner that waits for a background subagent is woken too', async () => {
    const team = await muster.team({
      scripts: { ann: [[spawn({ run_in_background: true })], 'Waiting.', doTask(1), 'Done.'], 'general-*': [never] },
    });
    await start(team, 'ann');
    await waitsOn(team, 'ann', 'background');
    await addTask(team, { owner: 'ann' });
    await waitsOn(team, 'ann', 'subagents');
    await team.post('/agents/general-purpose-1/stop');
    await team.rests();
  });

  test('an agent hears when its task is taken away', async () => {
    const ann = gate();
    const team = await muster.team({
      scripts: { ann: [[setTask(1, 'in_progress')], ann.hold([call('TaskList')]), 'Fine.'] },
    });
    await hire(team, 'ann');
    await addTask(team);
    await ann.reached;
    await team.patch('/tasks/1', { status: 'deleted' });
    ann.open();
    await team.rests();
    expect(team.heard('ann')).toContain('set task 1 to deleted');
  });

  test("a graph with agentType runs with no lead, and each task gets its blockers' results and files", async () => {
    const work = [({ agent }) => [write(`${agent}.txt`, agent)], ({ agent }) => `Result of ${agent}.`];
    const team = await muster.team({
      files: { 'README.md': 'A project\n' },
      scripts: { 'task-4': [[call('Glob', { pattern: '*.txt' })], 'Seen.'], 'task-*': work },
    });
    await team.post('/pause');
    for (const blockedBy of [[], ['1'], ['1']]) await addTask(team, { agentType: 'general-purpose', blockedBy });
    await addTask(team, { agentType: 'Explore', blockedBy: ['2', '3'], description: 'Look it over.' });
    await team.post('/resume');

    await team.rests();
    expect(team.files()).toEqual(['README.md', 'task-1.txt', 'task-2.txt', 'task-3.txt']);
    expect(team.asked('task-4')[0].heard).toMatch(/Result of task-2.*Result of task-3.*Look it over\.$/s);
    expect(team.results('task-4', 0)[0].text.match(/task-\d/g)).toHaveLength(3);
    expect(await team.get('/tasks/4')).toMatchObject({ status: 'completed', result: 'Seen.' });
  });

  test('a failed task holds up its dependants and stalls the team, until it is set to pending', async () => {
    const team = await muster.team({ scripts: { 'task-1': [FATAL], 'task-*': ['Done.'] } });
    await addTask(team, { agentType: 'Explore' });
    await addTask(team, { agentType: 'Explore', blockedBy: ['1'] });
    expect((await team.rests('stalled')).reason).toMatch(/Task 1 .* failed: .*A scripted failure.*delete it\.$/);
    await team.patch('/tasks/1', { status: 'pending' });
    await team.rests();
    expect((await team.get('/tasks/1')).owner).toBe('task-1-2');
  });
});

test('the task tools create, link, list, show, claim and refuse', async () => {
  const create = (subject, rest) => call('TaskCreate', { subject, ...rest });
  const update = (taskId, rest) => call('TaskUpdate', { taskId, ...rest });
  const team = await muster.team({
    scripts: {
      'team-lead': [
        [create('First', { metadata: { a: 1, b: 2 } }), create('Second', { blockedBy: [1] }), create('Third')],
        [
          update(2, { addBlocks: [1] }),
          setTask(2, 'in_progress'),
          setTask(1, 'in_progress'),
          setTask(3, 'in_progress'),
          setTask(9, 'completed'),
        ],
        [update(1, { metadata: { a: null } }), call('TaskList'), call('TaskGet', { taskId: 1 })],
        [setTask(1, 'completed'), setTask(2, 'completed'), setTask(3, 'deleted')],
        'Done.',
      ],
    },
  });

  await team.rests();
  expect(team.results('team-lead', 1)).toEqual([
    refusal('cycle'),
    refusal('blocked by task 1'),
    answer('in_progress'),
    refusal('one at a time'),
    refusal('no task 9'),
  ]);
  const [, list, shown] = team.results('team-lead', 2);
  expect(list.text).toBe(
    '1. First (in_progress; owner team-lead)\n2. Second (pending; blocked by 1)\n3. Third (pending)',
  );
  expect(JSON.parse(shown.text)).toEqual(expect.objectContaining({ blocks: ['2'], metadata: { b: 2 } }));
});

describe('outputSchema', () => {
  const outputSchema = { type: 'object', properties: { count: { type: 'integer' } }, required: ['count'] };
  const wrongThenRight = ['{"count":"many"}', 'Here it is:\r\n```json\r\n{"count":3}\r\n```'];

  test('on a team, an agent and a task sends a wrong shape back, and gives structuredOutput', async () => {
    const led = await muster.team({ outputSchema, scripts: { 'team-lead': wrongThenRight } });
    const team = await muster.team({ scripts: { ann: wrongThenRight, 'task-1': wrongThenRight } });
    await start(team, 'ann', { outputSchema });
    await addTask(team, { agentType: 'Explore', outputSchema });
    await team.rests();

    for (const thing of [await led.rests(), await team.get('/agents/ann'), await team.get('/tasks/1')])
      expect(thing.structuredOutput).toEqual({ count: 3 });
    for (const heard of [led.heard('team-lead'), team.heard('ann'), team.heard('task-1')])
      expect(heard).toContain('count must be integer');
  });

  test('on a task checks every result, from a teammate or a client', async () => {
    const complete = (result) => setTask(1, 'completed', { result });
    const team = await muster.team({ scripts: { ann: [[complete('three'), complete({ count: 3 })], 'Done.'] } });
    await hire(team, 'ann');
    await addTask(team, { outputSchema });
    await team.rests();

    expect(team.asked('ann')[0].heard).toContain('"required":["count"]');
    expect(team.results('ann', 0)).toEqual([refusal('not JSON'), answer('completed')]);
    expect(await team.request('PATCH', '/tasks/1', { result: '{}' })).toMatchObject(problem(400, 'invalid_request'));
    expect((await team.patch('/tasks/1', { result: '{"count":4}' })).structuredOutput).toEqual({ count: 4 });
  });

  test('that is never matched fails the team', async () => {
    const team = await muster.team({ outputSchema, scripts: { 'team-lead': ['Prose.'] } });
    expect((await team.rests('failed')).reason).toContain('never matched');
    expect(team.asked('team-lead')).toHaveLength(LIMITS.invalidOutputs + 1);
  });
});

describe('status', () => {
  test('goes from idle to completed, and new mail sets it running again', async () => {
    const team = await muster.team();
    muster.model.script(team.name, { 'team-lead': ['First.', 'Second.'] });
    await team.rests('idle');
    await start(team, 'team-lead');
    expect((await team.rests()).result).toBe('First.');
    await send(team, 'team-lead', 'More');
    expect((await team.rests()).result).toBe('Second.');
    const statuses = (await team.list('/events')).filter(({ type }) => type === 'team.status');
    expect(statuses.map(({ data }) => data.status)).toEqual(['running', 'completed', 'running', 'completed']);
  });

  test('is failed when the lead fails, and resume revives it', async () => {
    const team = await muster.team({ scripts: { 'team-lead': [({ attempt }) => (attempt === 1 ? FATAL : 'Back.')] } });
    expect((await team.rests('failed')).reason).toContain('A scripted failure');
    expect((await team.post('/resume')).status).toBe('running');
    expect((await team.rests()).result).toBe('Back.');
  });

  test('is stalled, not completed, when an agent fails with no one to tell', async () => {
    const team = await muster.team({ scripts: { ann: [FATAL] } });
    await start(team, 'ann');
    expect((await team.rests('stalled')).reason).toContain('ann failed');
  });

  test('is running while an agent backs off', async () => {
    const team = await muster.team({ scripts: { 'team-lead': [{ status: 503, headers: { 'retry-after': '100' } }] } });
    await waitsOn(team, 'team-lead', 'retry');
    expect((await team.get()).status).toBe('running');
  });

  test('a pause lets the step under way finish and holds the next, and holds a shutdown deadline too', async () => {
    const lead = gate();
    const team = await muster.team({ scripts: { 'team-lead': [lead.hold([call('TaskList')]), 'Done.'] } });
    await lead.reached;
    expect(await team.post('/pause')).toMatchObject({ status: 'waiting', reason: 'paused' });
    await team.patch('', { shutdownTimeoutMs: 1 });
    await send(team, 'team-lead', undefined, { type: 'shutdown_request' });
    lead.open();
    expect(await team.get('/agents/team-lead?wait=100')).toMatchObject({ status: 'queued', turns: 1 });

    await team.patch('', { shutdownTimeoutMs: 3_600_000 });
    expect((await team.post('/resume')).status).toBe('running');
    await becomes(team, 'team-lead', 'idle');
    expect(team.asked('team-lead')).toHaveLength(2);
  });

  test('maxAgents bounds the agents that run, and a waiting one does not count', async () => {
    const helpers = gate();
    const team = await muster.team({
      maxAgents: 2,
      scripts: { 'team-lead': [[spawn(), spawn(), spawn()], 'Done.'], 'general-*': [helpers.hold('Done.')] },
    });
    await Promise.all([1, 2].map((number) => team.reaches(`general-purpose-${number}`, 0)));
    const agents = (await team.list('/agents')).slice(1);
    expect(agents.map(({ status, waitingOn }) => waitingOn ?? status)).toEqual([
      'subagents',
      'running',
      'running',
      'queued',
    ]);
    await team.patch('', { maxAgents: 3 });
    await team.reaches('general-purpose-3', 0);
    helpers.open();
    await team.rests();
  });

  test('delete is refused while agents are active, and with force it drops their calls', async () => {
    const team = await muster.team({ scripts: { 'team-lead': [never] } });
    const request = await team.reaches('team-lead', 0);
    expect(await team.request('DELETE', '')).toMatchObject(problem(409, 'team_active'));
    expect((await team.request('DELETE', '?force=true')).status).toBe(204);
    await request.closed;
    expect(await team.request('GET', '')).toMatchObject(problem(404, 'team_not_found'));
  });
});

describe('guards', () => {
  const forgetful = [[setTask(1, 'in_progress')], 'I think that is all.'];

  test('a teammate that leaves its task open gets one reminder, and with no lead the task fails', async () => {
    const team = await muster.team({ scripts: { ann: forgetful } });
    await hire(team, 'ann');
    await addTask(team);
    expect((await team.rests('stalled')).reason).toContain('after a reminder');
    expect(team.asked('ann')).toHaveLength(3);
    expect((await team.get('/tasks/1')).status).toBe('failed');
  });

  test('with a lead, the lead is told, gets one reminder of its own, and the team stalls', async () => {
    const team = await muster.team({
      scripts: {
        'team-lead': [[call('TaskCreate', { subject: 'Work' }), spawn({ name: 'ann' })], 'Fine.'],
        ann: forgetful,
      },
    });
    expect((await team.rests('stalled')).reason).toContain('ann has stopped working on it');
    expect(mailIn(team.heard('team-lead'))).toMatchObject([{ content: expect.stringContaining('after a reminder') }]);
    expect(team.heard('team-lead').match(/cannot complete/g)).toHaveLength(1);
  });

  test('a task that is handed back does not go round for ever', async () => {
    const handBack =
      (id) =>
      ({ step }) =>
        step % 2 ? 'Too hard.' : [setTask(id, 'in_progress'), setTask(id, 'pending')];
    const team = await muster.team({ scripts: { ann: handBack(1), bob: handBack(1), 'task-2': handBack(2) } });
    for (const name of ['ann', 'bob']) await hire(team, name);
    await addTask(team);
    await addTask(team, { agentType: 'general-purpose' });
    expect((await team.rests('stalled')).reason).toMatch(/no one has taken it.*lost its agent/);
    expect(['ann', 'bob', 'task-2'].map((name) => team.asked(name).length)).toEqual([2, 2, 2]);
  });

  const peerOf = (agent) => (agent === 'ann' ? 'bob' : 'ann');
  const thank = ({ agent, step }) => [mail(peerOf(agent), `Thank you (${step})`)];
  /** Resolves once the peer has answered the last mail, or has been held back from doing so. */
  const answered = async (team, { agent }) => {
    while (!(await team.get(`/agents/${agent}/inbox?wait=0.05`)).data.length)
      if ((await team.get(`/agents/${peerOf(agent)}`)).status === 'idle') return;
  };

  test.each([
    ['fall asleep in between', () => 'Bye.'],
    ['are answered before they can fall asleep', (team, request) => answered(team, request).then(() => 'Bye.')],
    [
      'stay in one turn while mail comes',
      (team, request) =>
        request.latest.includes('no tasks') ? 'Bye.' : answered(team, request).then(() => [call('TaskList')]),
    ],
  ])('agents that thank each other and %s stall, with the last mail kept', async (_, withoutMail) => {
    const team = await muster.team();
    const script = (request) => (mailIn(request.latest).length > 0 ? thank(request) : withoutMail(team, request));
    muster.model.script(team.name, { ann: script, bob: script });
    for (const name of ['ann', 'bob']) await hire(team, name);
    await send(team, 'ann', 'Hello');

    expect(await team.stallsOn('mail')).toContain('no change to files or tasks');
    // Each agent's first answer counts as progress, and starts the count again.
    expect(mailIn(team.heard('ann')).length).toBeLessThanOrEqual(3 * (LIMITS.fruitlessWakeUps + 1));
    muster.model.script(team.name, { ann: ['Enough.'], bob: ['Enough.'] });
    await team.post('/resume');
    await team.rests();
    expect((await team.list('/messages')).filter(({ deliveredAt }) => deliveredAt === null)).toEqual([]);
  });

  test('the cap on spawning also counts tasks that start an agent', async () => {
    const later = call('TaskCreate', { subject: 'Later', agentType: 'Explore', blockedBy: ['1'] });
    const calls = [
      call('TaskCreate', { subject: 'First', owner: 'user' }),
      ...Array(LIMITS.spawnedAgents + 1).fill(later),
      spawn(),
    ];
    const team = await muster.team({ scripts: { 'team-lead': [calls, 'Done.'] } });
    await team.rests('waiting');
    expect(team.results('team-lead', 0).slice(-3)).toEqual([
      answer('Created'),
      refusal('its limit'),
      refusal('its limit'),
    ]);
  });

  test('agents cannot wait on each other, even through a subagent', async () => {
    const bob = gate();
    const waitFor = (task_id) => [call('TaskOutput', { task_id, timeout: 600_000 })];
    const team = await muster.team({
      scripts: {
        ann: [[spawn()], 'Done.'],
        'general-*': [waitFor('bob'), 'Done.'],
        bob: [bob.hold(waitFor('ann')), 'Done.'],
      },
    });
    for (const name of ['bob', 'ann']) await start(team, name);
    await waitsOn(team, 'general-purpose-1', 'output');
    bob.open();
    await team.rests();
    expect(team.results('bob', 0)).toEqual([refusal('wait on each other')]);
  });
});
