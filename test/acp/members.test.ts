import { describe, expect, test } from 'vitest';
import { bubblewrapWorks, getByProxy, webServer } from '../sandbox/support.ts';
import { useMuster } from '../support/fixtures.ts';
import { until } from '../support/holds.ts';
import { answer, becomes, mailIn, refusal, send, start } from '../support/members.ts';
import { bash, call, gate, MODEL_KEY, mail, setTask, spawn, write } from '../support/model.ts';
import { agentsIn, job } from './support.ts';

const hasSandbox = bubblewrapWorks('the sandbox around ACP agents');
const muster = useMuster({
  env: { MUSTER_SANDBOX: hasSandbox ? 'required' : 'off' },
  acp: {
    plain: {},
    steers: { args: ['--steers'] },
    loads: { args: ['--loads'] },
    forgets: { args: ['--forgets'] },
    alone: { args: ['--no-mcp'] },
    brief: { args: ['--asks-briefly'] },
    timid: { args: ['--stops-if-refused'] },
  },
});

const files = { 'a.txt': 'a\n' };
const led = (script, { scripts, ...fields } = {}) =>
  muster.team({ files, leadType: 'acp:plain', scripts: { 'team-lead': script, ...scripts }, ...fields });
const eventsOf = async (team, type) => (await team.list('/events')).filter((event) => event.type === type);

describe('in each role', () => {
  test('a task worker is sent a red check and a review as prompts, and is shown like any other agent', async () => {
    const verdict = (verdict, ...findings) => JSON.stringify({ verdict, summary: 'Read it.', findings });
    const entries = [{ content: 'Change a', status: 'in_progress' }];
    const team = await muster.team({
      files,
      verify: '! grep red a.txt',
      review: 'acp:steers',
      scripts: {
        'task-1': [
          { text: 'I will begin.', calls: [call('Plan', { entries }), write('a.txt', 'red\n')] },
          'Done.',
          [bash('echo wrong >a.txt'), setTask(1, 'completed')],
          [write('a.txt', 'right\n')],
          'It says right.',
        ],
        'review-1': [
          [write('a.txt', 'mine'), bash('echo mine >a.txt; cat a.txt')],
          verdict('request_changes', { file: 'a.txt', line: 1, problem: 'It is wrong.', blocking: true }),
        ],
        'review-2': [verdict('approve')],
      },
    });
    const { frames } = await team.watch();
    await job(team, 'acp:plain');
    expect(await team.rests()).toMatchObject({ verified: true });
    expect(team.files()).toEqual(['a.txt']);
    expect(team.show('a.txt')).toBe('right\n');
    expect(await team.get('/tasks/1')).toMatchObject({ status: 'completed', result: 'It says right.' });
    expect(team.asked('task-1')[2].latest).toMatch(/checks[\s\S]*grep red a.txt/);
    expect(team.asked('task-1')[3].latest).toMatch(/queued call has run[\s\S]*It is wrong/);
    expect(team.results('review-1', 0)[0]).toEqual(refusal('Refused'));
    if (hasSandbox)
      expect(team.results('review-1', 0)[1].text).toMatch(/Read-only file system\nwrong|wrong\n.*Read-only/);

    const calls = (await eventsOf(team, 'tool.finished')).filter(({ agent }) => agent === 'task-1');
    expect(calls.slice(0, 3).map(({ data }) => data)).toMatchObject([
      { name: 'Plan', output: '[>] Change a' },
      { name: 'Write', input: { file_path: 'a.txt', content: 'red\n' }, isError: false },
      { name: 'Bash', input: { command: 'echo wrong >a.txt' } },
    ]);
    const blocks = (await team.list('/agents/task-1/transcript')).flatMap(({ content }) => content);
    const idsOf = (type, field) => blocks.filter((block) => block.type === type).map((block) => block[field]);
    expect(idsOf('tool_result', 'tool_use_id')).toEqual(idsOf('tool_use', 'id'));
    expect(idsOf('text', 'text')).toEqual(expect.arrayContaining(['I will begin.', 'Done.', 'It says right.']));
    expect(JSON.stringify(frames.filter(({ seq }) => seq === undefined))).toContain('begin.');
  });

  test('a conflict comes back with its markers in the files', async () => {
    const second = gate();
    const team = await muster.team({
      files,
      scripts: {
        'task-1': [[write('a.txt', 'one\n')], async () => (await second.reached) && 'Done.'],
        'task-2': [
          [write('a.txt', 'two\n')],
          second.hold('Done.'),
          [call('Read', { file_path: 'a.txt' }), write('a.txt', 'one\ntwo\n')],
          'Mended.',
        ],
      },
    });
    await job(team, 'acp:plain');
    await job(team, 'acp:loads');
    await becomes(team, 'task-1', 'completed');
    second.open();
    await team.rests();
    expect(team.asked('task-2')[2].latest).toContain('conflict with the team branch in: a.txt');
    expect(team.results('task-2', 2)[0].text).toMatch(/<<<<<<<[\s\S]*one/);
    expect(team.show('a.txt')).toBe('one\ntwo\n');
    expect(JSON.stringify(await team.list('/events'))).not.toContain('replay of the past');
  });

  test('a lead delegates to its own kind and to others, whose subagents work side by side', async () => {
    const [one, other] = [gate(), gate()];
    const team = await led(
      [
        [spawn({ prompt: 'First' }), spawn({ prompt: 'Second', subagent_type: 'general-purpose' })],
        [
          bash('cat first.txt second.txt'),
          call('TaskCreate', { subject: 'Third', description: 'x', agentType: 'acp:steers' }),
        ],
        'Waiting.',
        'All done.',
      ],
      {
        scripts: {
          'acp-plain-1': [one.hold([write('first.txt', '1')]), 'First is done.'],
          'general-purpose-1': [other.hold([write('second.txt', '2')]), 'Second is done.'],
          'task-1': [[write('third.txt', '3')], 'Third is done.'],
        },
      },
    );
    await Promise.all([one.reached, other.reached]);
    expect(agentsIn(muster)).toHaveLength(1);
    one.open();
    other.open();
    await team.rests();
    expect(team.asked('team-lead')[1].latest).toMatch(/First is done[\s\S]*Second is done/);
    expect(team.results('team-lead', 1)[0].text).toBe('12');
    expect(team.heard('team-lead')).toContain('Third is done.');
    expect(team.files()).toEqual(['a.txt', 'first.txt', 'second.txt', 'third.txt']);
  });

  test('a native lead has an ACP teammate, which claims a task and agrees to shut down', async () => {
    const agrees = ({ heard }) => [
      call('SendMessage', {
        type: 'shutdown_response',
        request_id: /request_id="([^"]+)"/.exec(heard)[1],
        approve: true,
      }),
    ];
    const hires = [
      call('TaskCreate', { subject: 'Add b', description: 'x' }),
      spawn({ name: 'ada', subagent_type: 'acp:plain' }),
    ];
    const dismisses = [call('SendMessage', { type: 'shutdown_request', to: 'ada', message: 'Thanks' })];
    const team = await led([hires, ({ latest }) => (latest.includes('b is there') ? dismisses : 'Waiting.')], {
      leadType: undefined,
      scripts: {
        ada: [
          [setTask(1, 'in_progress', { owner: 'ada' }), write('b.txt', 'b')],
          [setTask(1, 'completed')],
          [mail('team-lead', 'b is there')],
          (request) => (request.latest.includes('request_id') ? agrees(request) : 'Idle.'),
        ],
      },
    });
    await becomes(team, 'ada', 'stopped');
    await team.rests();
    expect(team.show('b.txt')).toBe('b');
    expect(agentsIn(muster)).toEqual([]);
  });

  test('one that takes no MCP server is told so, and its work lands all the same', async () => {
    const team = await led([[write('b.txt', 'b')], 'Done.'], { leadType: 'acp:alone' });
    expect((await team.rests()).warnings[0].message).toContain('cannot send mail');
    expect(team.heard('team-lead')).toContain("You have none of the team's tools");
    expect(team.show('b.txt')).toBe('b');
  });
});

describe('mail', () => {
  const lettersOf = (team) => mailIn(team.heard('ada')).map(({ content }) => content);

  test.each([
    ['acp:steers', 'in the middle of its turn', ['one', 'two']],
    ['acp:plain', 'at the end of its turn', []],
  ])('reaches %s %s, once and in order, and wakes it later', async (type, _, early) => {
    const working = gate();
    const team = await muster.team({ files, scripts: { ada: [working.hold([bash('true')]), 'Done.'] } });
    await start(team, 'ada', { type });
    await working.reached;
    await send(team, 'ada', 'one');
    await send(team, 'ada', 'two');
    working.open();
    await becomes(team, 'ada', 'idle');
    await team.rests();
    expect(mailIn(team.asked('ada')[1].heard).map(({ content }) => content)).toEqual(early);
    expect(lettersOf(team)).toEqual(['one', 'two']);
    expect(agentsIn(muster)).toEqual([]);

    await send(team, 'ada', '/three');
    await team.rests();
    expect(lettersOf(team)).toEqual(['one', 'two', '/three']);
    expect(team.heard('ada').match(/You are ada/g)).toHaveLength(1);
  });

  test('wakes one that cannot resume with a recap', async () => {
    const script = ({ heard, step }) =>
      heard.includes('And now?') ? 'Still here.' : [[write('b.txt', 'b')], 'I wrote b.'][step];
    const team = await led(script, { leadType: 'acp:forgets', prompt: 'Write b, please.' });
    await team.rests();
    await send(team, 'team-lead', 'And now?');
    await team.rests();
    const { step, heard } = team.asked('team-lead').at(-1);
    expect(step).toBe(0);
    expect(heard).toMatch(/You are team-lead[\s\S]*Write b, please[\s\S]*I wrote b[\s\S]*And now\?/);
    expect(await team.get('/agents/team-lead')).toMatchObject({ result: 'Still here.' });
  });
});

describe('its requests for permission', () => {
  const pending = async (team) => (await team.rests('waiting')) && (await team.list('/approvals?status=pending'))[0];

  test('meet the rules, and else a person, whose note it hears', async () => {
    const calls = [
      bash('touch ruled-in'),
      write('secret/x', 'x'),
      bash('touch refused'),
      write('allowed', 'x'),
      bash('touch refused'),
    ];
    const team = await led([calls, 'Done.'], {
      leadType: 'acp:steers',
      permissionMode: 'default',
      allowedTools: ['Bash(touch ruled-in)'],
      disallowedTools: ['Edit(secret/**)'],
    });
    const first = await pending(team);
    expect(first).toMatchObject({ kind: 'permission', request: { tool: 'Bash', input: { command: 'touch refused' } } });
    await team.post(`/approvals/${first.id}`, { approve: false, feedback: 'Not that name.' });
    const second = await pending(team);
    expect(second.request).toMatchObject({ tool: 'Write', input: { file_path: 'allowed' } });
    await team.post(`/approvals/${second.id}`, { approve: true, feedback: 'Keep it short.' });
    // An answer holds for one call.
    await team.post(`/approvals/${(await pending(team)).id}`, { approve: false });
    await team.rests();
    expect(team.files()).toEqual(['a.txt', 'allowed', 'ruled-in']);
    expect(team.asked('team-lead')[1].heard).toMatch(/Edit\(secret\/\*\*\)[\s\S]*Not that name[\s\S]*Keep it short/);
    expect(team.asked('team-lead').filter(({ step }) => step === 0)).toHaveLength(1);
  });

  test('are asked again by the next process, and the answer holds for that', async () => {
    const team = await led(
      [
        [write('first', 'x')],
        [bash('touch asked')],
        ({ latest }) => (latest.includes('now allowed') ? [bash('touch asked')] : 'Done.'),
      ],
      {
        permissionMode: 'default',
        allowedTools: ['Write'],
      },
    );
    const { id } = await pending(team);
    await team.post('/pause');
    await until(() => agentsIn(muster).length === 0, 200);
    await team.post(`/approvals/${id}`, { approve: true });
    await team.post('/resume');
    await team.rests();
    expect(team.files()).toEqual(['a.txt', 'asked', 'first']);
    expect(team.heard('team-lead')).toContain('may have run in part: none');
    expect(await team.list('/approvals')).toHaveLength(1);
  });

  test('do not end the work of one that stops when it is refused', async () => {
    const team = await muster.team({
      files,
      disallowedTools: ['Bash(rm *)'],
      scripts: { 'task-1': [[bash('rm a.txt')], [write('a.txt', '')], 'Emptied it.'] },
    });
    await job(team, 'acp:timid');
    await team.rests();
    expect(team.asked('task-1')[1].latest).toContain('Bash(rm *)');
    expect(await team.get('/tasks/1')).toMatchObject({ result: 'Emptied it.' });
  });

  test('cannot pass a rule for a file by leaving the file out', async () => {
    const calls = [
      call('Patch', { target: 'a.txt' }),
      call('Read', { file_path: 'a.txt' }),
      call('Read', { file_path: 'b.txt' }),
    ];
    const team = await led([calls, 'Done.'], {
      leadType: 'acp:brief',
      files: { ...files, 'b.txt': 'b\n' },
      disallowedTools: ['Read(a.txt)'],
    });
    await team.rests();
    expect((await eventsOf(team, 'tool.finished')).map(({ data }) => data.output)).toEqual([
      expect.stringContaining('does not say which files'),
      expect.stringContaining('Read(a.txt)'),
      'b\n',
    ]);
    expect(team.show('a.txt')).toBe('a\n');
  });

  test("pass the repository's hooks", async () => {
    const hook = (matcher, command) => [{ matcher, hooks: [{ type: 'command', command }] }];
    const hooks = {
      PreToolUse: hook('Bash|SendMessage', 'grep -q forbidden && { echo "not here" >&2; exit 2; }; true'),
      PostToolUse: hook('Write', 'echo formatted >>b.txt'),
    };
    const team = await led([[bash('touch forbidden'), mail('user', 'forbidden'), write('b.txt', 'b\n')], 'Done.'], {
      trustRepo: true,
      files: { '.claude/settings.json': JSON.stringify({ hooks }) },
    });
    await team.rests();
    expect(team.results('team-lead', 0)[1]).toEqual(refusal('not here'));
    expect(team.files()).toEqual(['.claude/settings.json', 'b.txt']);
    expect(team.show('b.txt')).toBe('b\nformatted\n');
  });
});

test('its token ends with its process, and its key is in no record', async () => {
  const working = gate();
  const team = await led([[call('Server'), bash('echo "key: $MODEL_KEY"')], working.hold(`It is ${MODEL_KEY}.`)]);
  const { frames } = await team.watch();
  await working.reached;
  const { url, headers } = JSON.parse(team.results('team-lead', 0)[0].text);
  const statusWith = async (authorization) => (await fetch(url, { headers: { authorization } })).status;
  expect([await statusWith(headers[0].value), await statusWith('Bearer other')]).toEqual([405, 401]);
  expect((await team.request('GET', '', undefined, { authorization: headers[0].value })).status).toBe(401);
  working.open();
  await team.rests();
  expect(await statusWith(headers[0].value)).toBe(401);
  const record = JSON.stringify([frames, await team.list('/agents/team-lead/transcript'), await team.get('/report')]);
  expect(record).toContain('key: ');
  expect(record).not.toContain(MODEL_KEY);
});

test.runIf(hasSandbox)(
  "its commands reach its own hosts and the team's, and the checks reach only the team's",
  async () => {
    const [allowed, other] = [await webServer(), await webServer()];
    const get = ({ port }) => bash(getByProxy(`http://localhost:${port}/`));
    const team = await led(
      [[get(allowed), get(other), bash(`cat ${muster.env.MUSTER_ACP_AGENTS}`), write('b', '')], 'Done.'],
      {
        allowedHosts: [`localhost:${allowed.port}`],
        verify: `test -z "$MODEL_KEY" && ! (exec 3<>/dev/tcp/${new URL(muster.model.url).host.replace(':', '/')})`,
      },
    );
    expect(await team.rests()).toMatchObject({ verified: true });
    expect(team.results('team-lead', 0).slice(0, 3)).toEqual([answer('200'), answer('403'), refusal('No such file')]);
    expect([allowed.connections, other.connections]).toEqual([1, 0]);
  },
);
