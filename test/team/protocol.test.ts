import { describe, expect, test } from 'vitest';
import { sharedMuster } from '../support/fixtures.ts';
import { lingeringProcess } from '../support/lingering-process.ts';
import {
  answer,
  becomes,
  FATAL,
  hire,
  inbox,
  mailIn,
  problem,
  refusal,
  send,
  start,
  waitsOn,
} from '../support/members.ts';
import { bash, call, gate, mail, never, setTask, spawn, write } from '../support/model.ts';
import { mint } from '../support/tokens.ts';

const muster = sharedMuster();
const files = { 'README.md': 'A project\n' };
const requestIdIn = ({ heard }) => [...heard.matchAll(/type="shutdown_request" request_id="([^"]+)"/g)].at(-1)[1];
const respond = (approve) => (request) => [
  call('SendMessage', { type: 'shutdown_response', request_id: requestIdIn(request), approve }),
];
const askToStop = (team, to) => send(team, to, undefined, { type: 'shutdown_request' });

describe('mail', () => {
  test('reaches a busy agent at its next step, once and in order, even if that step was to be its last', async () => {
    const [first, last] = [gate(), gate()];
    const team = await muster.team({
      scripts: { 'team-lead': [first.hold([call('TaskList')]), last.hold('Done.'), 'Done again.'] },
    });
    await first.reached;
    for (const text of ['one', 'two', 'three']) await send(team, 'team-lead', text);
    first.open();
    await last.reached;
    await send(team, 'team-lead', 'four');
    last.open();

    expect((await team.rests()).result).toBe('Done again.');
    const perStep = team.asked('team-lead').map(({ latest }) => mailIn(latest).map(({ content }) => content));
    expect(perStep).toEqual([[], ['one', 'two', 'three'], ['four']]);
    expect((await team.list('/messages')).map(({ deliveredAt }) => typeof deliveredAt)).toEqual(
      Array(4).fill('string'),
    );
  });

  test('SendMessage takes both generations of fields, and every type', async () => {
    const plan = { type: 'plan_approval_response', request_id: 'plan-1' };
    const inputs = [
      { to: 'ann', message: 'new', summary: 'A preview' },
      { type: 'message', recipient: 'ann', content: 'old' },
      { to: 'ann', content: 'mixed' },
      { to: '*', message: 'new to all' },
      { type: 'broadcast', content: 'old to all' },
      { to: 'ann', message: { ...plan, approve: false, feedback: 'Too broad.' } },
      { ...plan, recipient: 'ann', approve: true },
      { to: 'ann', message: { type: 'shutdown_request', reason: 'new stop' } },
      { type: 'shutdown_request', recipient: 'ann', content: 'old stop' },
    ];
    const team = await muster.team();
    muster.model.script(team.name, { 'team-lead': [inputs.map((input) => call('SendMessage', input)), 'Done.'] });
    for (const name of ['ann', 'bob']) await hire(team, name, { external: true });
    await start(team, 'team-lead');

    await team.rests();
    expect(await inbox(team, 'ann')).toMatchObject([
      { type: 'message', from: 'team-lead', content: 'new', summary: 'A preview' },
      { type: 'message', content: 'old' },
      { type: 'message', content: 'mixed' },
      { type: 'broadcast', content: 'new to all' },
      { type: 'broadcast', content: 'old to all' },
      { type: plan.type, requestId: 'plan-1', approve: false, content: 'Too broad.' },
      { type: plan.type, requestId: 'plan-1', approve: true },
      { type: 'shutdown_request', content: 'new stop', requestId: expect.any(String) },
      { type: 'shutdown_request', content: 'old stop', requestId: expect.any(String) },
    ]);
    expect((await inbox(team, 'bob')).map(({ content }) => content)).toEqual(['new to all', 'old to all']);
  });

  test('that cannot be delivered fails at once, and a mistyped recipient gets the members', async () => {
    const calls = [mail('anne', 'Hi'), mail('gone', 'Hi'), mail('bob', 'Hi'), mail('ann', ' ')];
    const team = await muster.team({ scripts: { bob: [calls, 'Done.'] } });
    for (const name of ['ann', 'gone']) await hire(team, name);
    await team.post('/agents/gone/stop');
    await start(team, 'bob');

    await team.rests();
    expect(team.results('bob', 0)).toEqual(['members: user, ann, bob', 'stopped', 'itself', 'no content'].map(refusal));
    const post = (to) => team.request('POST', '/messages', { to, content: 'Hi' });
    expect(await post('anne')).toMatchObject(problem(404, 'agent_not_found'));
    expect(await post('gone')).toMatchObject(problem(409, 'agent_ended'));
    expect(await team.list('/messages')).toEqual([]);
  });

  test('that a stopped agent had not read goes back to its sender', async () => {
    const team = await muster.team({ scripts: { ann: [never] } });
    await start(team, 'ann');
    await team.reaches('ann', 0);
    await send(team, 'ann', 'Unread');
    await team.post('/agents/ann/stop');

    expect(await inbox(team, 'user')).toMatchObject([{ type: 'undeliverable', from: 'ann', content: 'Unread' }]);
    expect((await team.list('/messages'))[0]).toMatchObject({ deliveredAt: null, returnedAt: expect.any(String) });
  });

  test("idle notices are merged and keep every answer, and a failed agent's has the error", async () => {
    const lead = gate();
    const team = await muster.team({
      scripts: { 'team-lead': [lead.hold('Waiting.'), 'Done.'], ann: ['Found it.', 'Nothing more.'], bob: [FATAL] },
    });
    await lead.reached;
    await hire(team, 'ann');
    for (const text of ['Look', 'More?', 'Sure?']) {
      await send(team, 'ann', text);
      await team.get('/agents/ann?wait=100');
    }
    await start(team, 'bob');
    await becomes(team, 'bob', 'failed');
    lead.open();

    await team.rests();
    expect(team.asked('team-lead')).toHaveLength(2);
    expect(mailIn(team.heard('team-lead'))).toEqual([
      { from: 'ann', type: 'idle_notification', content: 'Found it.\n\nNothing more.' },
      { from: 'bob', type: 'agent_ended', content: expect.stringContaining('A scripted failure') },
    ]);
  });
});

describe('a shutdown request', () => {
  test('that is agreed to lands the last changes and stops the agent, and TeamDelete does not race it', async () => {
    const team = await muster.team({
      files,
      scripts: {
        'team-lead': [
          [spawn({ name: 'ann' }), call('TaskOutput', { task_id: 'ann', timeout: 600_000 })],
          [call('SendMessage', { to: 'ann', type: 'shutdown_request' })],
          ({ heard }) => (heard.includes('type="shutdown_response"') ? [call('TeamDelete')] : 'Waiting.'),
          ({ results }) => (results.length > 0 ? 'Done.' : [call('TeamDelete')]),
          'Done.',
        ],
        ann: ['Ready.', (request) => [write('last.txt', 'words'), ...respond(true)(request)]],
      },
    });

    await team.rests();
    expect(await team.get('/agents/ann')).toMatchObject({ status: 'stopped', turns: 2 });
    expect(team.show('last.txt')).toBe('words');
    expect(team.asked('team-lead').at(-1).results).toEqual([answer('no teammates')]);
  });

  test('that is refused leaves the agent be, and cannot be answered twice', async () => {
    const again = (request) => [
      call('SendMessage', {
        to: 'user',
        message: { type: 'shutdown_response', requestId: requestIdIn(request), approve: true },
      }),
      call('SendMessage', { type: 'shutdown_response', request_id: 'made-up', approve: true }),
    ];
    const team = await muster.team({
      shutdownTimeoutMs: 3_600_000,
      scripts: { ann: [respond(false), again, 'Staying.'] },
    });
    await hire(team, 'ann');
    const { requestId } = await askToStop(team, 'ann');

    await team.rests();
    expect((await team.get('/agents/ann')).status).toBe('idle');
    expect(await inbox(team, 'user')).toMatchObject([{ type: 'shutdown_response', requestId, approve: false }]);
    expect(team.results('ann', 1)).toEqual([refusal('answered already'), refusal('no shutdown request')]);
  });

  test('that is not answered stops the agent at the deadline', async () => {
    const team = await muster.team({ shutdownTimeoutMs: 50, scripts: { ann: [never] } });
    await start(team, 'ann');
    const request = await team.reaches('ann', 0);
    await askToStop(team, 'ann');

    await request.closed;
    expect(await team.get('/agents/ann')).toMatchObject({
      status: 'stopped',
      error: expect.stringContaining('in time'),
    });
  });

  test('and TaskStop are refused between peers', async () => {
    const calls = [call('SendMessage', { to: 'bob', type: 'shutdown_request' }), call('TaskStop', { task_id: 'bob' })];
    const team = await muster.team({ scripts: { ann: [calls, 'Done.'] } });
    await hire(team, 'bob');
    await start(team, 'ann');

    await team.rests();
    expect(team.results('ann', 0)).toEqual([refusal('cannot stop bob'), refusal('cannot stop bob')]);
  });

  test("a lead that waits for its subagent hears of a stop that a token made in the lead's name", async () => {
    const lead = [[spawn({ run_in_background: true })], 'Waiting.', 'It is gone.'];
    const team = await muster.team({ scripts: { 'team-lead': lead, 'general-*': [never] } });
    await waitsOn(team, 'team-lead', 'background');
    const asLead = await mint(muster, { team: team.name, member: 'team-lead' });
    await asLead.request('POST', '/agents/general-purpose-1/stop', {});
    expect((await team.rests()).result).toBe('It is gone.');
  });
});

describe('tools', () => {
  test('TeamCreate describes the team, and TeamDelete waits until no teammate is at work', async () => {
    const ann = gate();
    const team = await muster.team({
      scripts: {
        'team-lead': [
          [
            call('TeamCreate', { team_name: 'other', description: 'A purpose' }),
            spawn({ name: 'ann' }),
            call('TeamDelete'),
          ],
          'Waiting.',
          [call('TeamDelete')],
          'Done.',
        ],
        ann: [ann.hold('Finished.')],
      },
    });
    await becomes(team, 'team-lead', 'idle');
    ann.open();

    expect((await team.rests()).description).toBe('A purpose');
    expect(team.results('team-lead', 0)).toEqual([answer(team.name), answer('ann is at work'), refusal('ann')]);
    expect(team.results('team-lead', 2)).toEqual([answer('Dismissed ann')]);
    expect(await team.get('/agents/ann')).toMatchObject({ status: 'stopped', result: 'Finished.' });
  });

  test('a background subagent answers by mail, and resume and mail continue its conversation', async () => {
    const child = gate();
    const name = 'general-purpose-1';
    const team = await muster.team({
      files,
      scripts: {
        'team-lead': [
          [spawn({ run_in_background: true })],
          'Waiting.',
          [spawn({ resume: name, subagent_type: 'Plan' }), call('TaskList'), spawn({ resume: name, prompt: 'Go on.' })],
          'Done.',
        ],
        [name]: [child.hold([write('a.txt', 'a')]), 'First.', 'Second.', 'Third.'],
      },
    });
    await waitsOn(team, 'team-lead', 'background');
    expect(await team.get('/agents/team-lead')).toMatchObject({ status: 'waiting', waitingFor: name });
    child.open();

    await team.rests();
    expect(team.show('a.txt')).toBe('a');
    expect(team.results('team-lead', 2)).toEqual([
      refusal('keeps its name and its type'),
      answer('no'),
      answer('Second.'),
    ]);
    await send(team, name, 'Once more');
    await team.rests();
    expect(mailIn(team.heard('team-lead'))).toEqual(
      ['First.', 'Third.'].map((content) => ({ from: name, type: 'agent_result', content })),
    );
  });

  test('TaskOutput looks, times out or waits for an agent, and TaskStop ends it', async () => {
    const ann = gate();
    const output = (task_id, rest) => call('TaskOutput', { task_id, ...rest });
    const team = await muster.team({
      scripts: {
        'team-lead': [
          [
            spawn({ name: 'ann' }),
            spawn({ name: 'bob' }),
            output('bob', { block: false }),
            output('bob', { timeout: 20 }),
          ],
          [output('nobody'), output('ann', { timeout: 600_000 }), call('TaskStop', { task_id: 'bob' }), output('bob')],
          'Done.',
        ],
        ann: [ann.hold('Forty-two.')],
        bob: [never],
      },
    });
    await team.event('agent.status', ({ data }) => data.waitingOn === 'output' && data.waitingFor === 'ann');
    ann.open();

    await team.rests();
    expect(team.results('team-lead', 0).slice(2)).toEqual([answer('bob is still'), answer('bob is still')]);
    expect(team.results('team-lead', 1)).toEqual([
      refusal('Its members'),
      answer('Forty-two.'),
      answer('bob was stopped'),
      refusal('Stopped by team-lead'),
    ]);
  });

  test('a background command ends as mail and its files land; TaskOutput and TaskStop work on it', async () => {
    const background = (command) => bash(command, { run_in_background: true });
    const team = await muster.team({
      files,
      scripts: {
        'team-lead': [
          [background('sleep 600'), call('TaskStop', { task_id: 'command-1' })],
          [background('echo hello; exit 3'), call('TaskOutput', { task_id: 'command-2', timeout: 600_000 })],
          [background('echo late > late.txt; echo written'), call('TaskOutput', { task_id: 'command-3' })],
          'Done.',
        ],
      },
    });

    await team.rests();
    expect(team.results('team-lead', 0)[1]).toEqual(answer('command-1 was stopped'));
    expect(team.results('team-lead', 1)[1].text).toMatch(/code 3\.\nhello/);
    expect(mailIn(team.heard('team-lead')).map(({ from }) => from)).toEqual(['command-2', 'command-3']);
    expect(team.show('late.txt')).toBe('late\n');
  });
});

describe('stopping', () => {
  test('an agent that has completed closes it to mail, keeps its answer and wakes no one', async () => {
    const team = await muster.team({ scripts: { 'team-lead': [[spawn()], 'Done.'], 'general-purpose-1': ['Mine.'] } });
    await team.rests();
    expect(await team.post('/agents/general-purpose-1/stop')).toMatchObject({ status: 'stopped', result: 'Mine.' });
    expect(await team.request('POST', '/messages', { to: 'general-purpose-1', content: 'More' })).toMatchObject(
      problem(409, 'agent_ended'),
    );
    expect((await team.get()).status).toBe('completed');
  });

  test('an agent drops its model calls, ends its processes and children, and releases its task', async () => {
    const { command, started, ended } = lingeringProcess();
    const team = await muster.team({
      scripts: {
        ann: [
          [setTask(1, 'in_progress'), write('half.txt', 'half'), spawn({ run_in_background: true }), bash(command)],
        ],
        'general-purpose-1': [never],
      },
    });
    await hire(team, 'ann');
    await team.post('/tasks', { subject: 'Work' });
    const [childCall] = await Promise.all([team.reaches('general-purpose-1', 0), started()]);

    expect((await team.post('/agents/ann/stop')).status).toBe('stopped');
    await Promise.all([childCall.closed, ended()]);
    expect((await team.get('/agents/general-purpose-1')).status).toBe('stopped');
    expect(await team.get('/tasks/1')).toMatchObject({ status: 'pending', owner: null });
    expect((await team.event('work.shelved')).agent).toBe('ann');
    expect((await team.rests('stalled')).reason).toContain('no one has taken it');
  });

  test('a team ends background commands, is final, and returned mail wakes no one', async () => {
    const { command, started, ended } = lingeringProcess();
    const team = await muster.team({
      scripts: {
        ann: [[bash(command, { run_in_background: true })], never],
        'task-1': [[mail('ann', 'Never read')], 'Done.'],
      },
    });
    await start(team, 'ann');
    await Promise.all([started(), team.reaches('ann', 1)]);
    await team.post('/tasks', { subject: 'Work', agentType: 'general-purpose' });
    await becomes(team, 'task-1', 'completed');

    expect((await team.post('/stop')).status).toBe('stopped');
    expect((await team.get('/agents/task-1')).status).toBe('completed');
    await ended();
    for (const [path, body] of [
      ['/resume'],
      ['/tasks', { subject: 'More' }],
      ['/messages', { to: 'task-1', content: 'Hi' }],
    ]) {
      expect(await team.request('POST', path, body ?? {})).toMatchObject(problem(409, 'team_ended'));
    }
    const { id } = await team.post('/messages', { to: 'user', content: 'Still there?' });
    expect((await team.list('/agents/user/inbox')).at(-1)).toMatchObject({ id });
  });
});
