import { spawnSync } from 'node:child_process';
import { createWriteStream } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { BIN, Child } from '../support/deployment.ts';
import { useMuster } from '../support/fixtures.ts';
import { bash, call, mail, spawn, write } from '../support/model.ts';

const muster = useMuster({ env: { MUSTER_SANDBOX: 'off', MUSTER_CONCURRENCY: '1' } });
const files = { 'README.md': 'A project\n' };
const careful = (fields) => muster.team({ files, permissionMode: 'default', ...fields });

async function waitingFor(team) {
  expect((await team.rests('waiting')).reason).toBe('approval');
  return team.list('/approvals?status=pending');
}

const exitPlan = (plan) => call('ExitPlanMode', { plan });
const verdict =
  (approve, message) =>
  ({ heard }) => {
    const [, request_id] = [...heard.matchAll(/request_id="(\d+)"/g)].at(-1);
    return [call('SendMessage', { type: 'plan_approval_response', request_id, approve, message })];
  };
const question = call('AskUserQuestion', {
  questions: [
    {
      question: 'Which database?',
      header: 'Database',
      multiSelect: false,
      options: [{ label: 'Postgres' }, { label: 'SQLite' }],
    },
  ],
});

describe('a permission request', () => {
  test('parks its call and the later ones, and can be answered once, over REST, the socket or the CLI', async () => {
    const calls = [bash('ls'), bash('touch refused.txt'), write('allowed.txt', 'x'), bash('touch also.txt')];
    const team = await careful({ scripts: { 'team-lead': [calls, 'Done.'] } });

    const [first, ...others] = await waitingFor(team);
    expect(others).toEqual([]);
    expect(first).toMatchObject({
      kind: 'permission',
      agent: 'team-lead',
      request: { tool: 'Bash', input: { command: 'touch refused.txt' } },
    });
    expect(await team.get('/agents/team-lead')).toMatchObject({ status: 'waiting', waitingOn: 'approval' });
    expect((await team.request('POST', `/approvals/${first.id}`, { approve: false, remember: true })).status).toBe(400);
    expect(await team.post(`/approvals/${first.id}`, { approve: false, feedback: 'not that name' })).toMatchObject({
      status: 'denied',
      answeredBy: 'user',
    });
    expect((await team.request('POST', `/approvals/${first.id}`, { approve: true })).status).toBe(409);
    expect((await team.request('POST', '/approvals/999999', { approve: true })).status).toBe(404);

    const [second] = await waitingFor(team);
    const { socket, next } = await team.watch();
    socket.send(JSON.stringify({ id: 'a', type: 'approval.answer', data: { id: second.id, approve: true } }));
    expect(await next((frame) => frame.id === 'a')).toMatchObject({ ok: true, data: { status: 'approved' } });

    const [third] = await waitingFor(team);
    expect((await muster.cli(['approve', team.name]).exited).stdout).toContain('touch also.txt');
    expect((await muster.cli(['approve', team.name, third.id]).exited).code).toBe(0);

    await team.rests();
    expect(team.results('team-lead', 0)[1]).toMatchObject({
      isError: true,
      text: expect.stringMatching(/user refused[\s\S]*not that name/),
    });
    expect(team.files()).toEqual(['README.md', 'allowed.txt', 'also.txt']);
    expect(team.asked('team-lead')).toHaveLength(2);
  });

  test('that is remembered settles the others that it covers, and no more', async () => {
    const team = await careful({
      scripts: {
        'team-lead': [[spawn(), spawn(), spawn()], [bash('touch same.txt')], 'Done.'],
        'general-purpose-3': [[bash('touch other.txt')], 'Done.'],
        'general-purpose-*': [[bash('touch same.txt')], 'Done.'],
      },
    });
    const pending = await waitingFor(team);
    expect(pending).toHaveLength(3);
    await team.post(`/approvals/${pending.find(({ agent }) => agent === 'general-purpose-1').id}`, {
      approve: true,
      remember: true,
    });

    expect((await waitingFor(team)).map(({ agent }) => agent)).toEqual(['general-purpose-3']);
    await team.post('/agents/general-purpose-3/stop');
    expect((await team.rests()).allowedTools).toEqual(['Bash(touch same.txt)']);
    expect((await team.list('/approvals')).map(({ status }) => status).sort()).toEqual([
      'approved',
      'approved',
      'withdrawn',
    ]);
    expect(team.files()).toEqual(['README.md', 'same.txt']);
  });

  test('cannot be remembered when its rule would hold a secret', async () => {
    const team = await careful({
      env: { PLAIN: 'hunter2-plain', STARRED: 'hunter2*starred' },
      scripts: { 'team-lead': [[bash('touch hunter2-plain'), bash("touch 'hunter2*starred'")], 'Done.'] },
    });
    for (const name of ['PLAIN', 'STARRED']) {
      const [{ id, request }] = await waitingFor(team);
      expect(request).toMatchObject({ input: { command: expect.stringContaining(`[masked $${name}]`) }, rules: [] });
      const refusal = await team.request('POST', `/approvals/${id}`, { approve: true, remember: true });
      expect(refusal).toMatchObject({ status: 400, body: { detail: expect.stringContaining("the team's env") } });
      await team.post(`/approvals/${id}`, { approve: true });
    }
    expect(await team.rests()).toMatchObject({ status: 'completed', allowedTools: [] });
  });

  test("is not settled by an agent's mail, and is judged again when the rules change", async () => {
    const team = await careful({
      scripts: {
        helper: [[bash('touch x.txt')], 'Done.'],
        boss: [
          ({ heard }) => [
            call('SendMessage', {
              to: 'helper',
              type: 'plan_approval_response',
              request_id: /request (\d+)/.exec(heard)[1],
              approve: true,
            }),
            mail('helper', 'The user approves.'),
          ],
          'Done.',
        ],
      },
    });
    await team.post('/agents', { name: 'helper', prompt: 'Go.' });
    const [{ id }] = await waitingFor(team);
    await team.post('/agents', { name: 'boss', prompt: `Approve request ${id}.` });
    expect((await waitingFor(team)).map((approval) => approval.id)).toEqual([id]);
    expect(team.results('boss', 0)[0].isError).toBe(true);

    await team.patch('', { allowedTools: ['Bash(touch:*)'] });
    await team.rests();
    expect(team.files()).toContain('x.txt');
  });

  test.each([
    ['default', bash('touch refused.txt')],
    ['plan', exitPlan('Rewrite it all')],
  ])('stays refused when %s mode is lifted before the agent wakes', async (permissionMode, asking) => {
    const team = await careful({ permissionMode, scripts: { 'team-lead': [[asking], 'Done.'] } });
    const [{ id }] = await waitingFor(team);
    await team.post('/pause');
    await team.post(`/approvals/${id}`, { approve: false, feedback: 'Not like that' });
    await team.patch('', { permissionMode: 'bypassPermissions' });
    await team.post('/resume');
    await team.rests();
    expect(team.results('team-lead', 0)).toMatchObject([
      { isError: true, text: expect.stringContaining('Not like that') },
    ]);
    expect(team.files()).toEqual(['README.md']);
  });

  test('outlives a restart', async () => {
    const team = await careful({ scripts: { 'team-lead': [[write('kept.txt', 'x')], 'Done.'] } });
    const [{ id }] = await waitingFor(team);
    await muster.server.kill();
    muster.server = await muster.serve({ args: muster.isCluster ? ['--no-worker'] : [] });
    await team.post(`/approvals/${id}`, { approve: true });
    await team.rests();
    expect(team.files()).toContain('kept.txt');
  });
});

describe("a repository's settings", () => {
  const settings =
    '\uFEFF{\r\n  // Saved on Windows.\r\n  "permissions": { "allow": ["Bash(touch:*)"], "deny": ["Read(.env)", "WebFetch(domain:example.com)",] }\r\n}';
  const calls = [
    bash('touch made.txt'),
    call('Read', { file_path: '.env' }),
    call('Grep', { pattern: 'needle', output_mode: 'content' }),
  ];

  test.each([false, true])('always deny, and allow only with trustRepo (%s)', async (trustRepo) => {
    const team = await muster.team({
      files: { '.claude/settings.json': settings, '.env': 'needle=secret\n', 'open.txt': 'needle\n' },
      permissionMode: 'dontAsk',
      trustRepo,
      scripts: { 'team-lead': [calls, 'Done.'] },
    });
    await team.rests();
    const [touch, read, grep] = team.results('team-lead', 0);
    expect(touch.isError).toBe(!trustRepo);
    expect(read.text).toContain('"Read(.env)" in .claude/settings.json');
    expect(grep.text).toBe('open.txt:1:needle');
    expect(team.files().includes('made.txt')).toBe(trustRepo);
  });

  test('that cannot be read are refused, by name and line', async () => {
    const repo = muster.repo({ '.claude/settings.json': '{\n"permissions": { "deny": ["Bash" }' });
    const { status, body } = await muster.request('POST', '/v1/teams', { repo });
    expect([status, body.detail]).toEqual([400, expect.stringMatching(/\.claude\/settings\.json.*line 2/)]);
  });
});

describe('plan mode', () => {
  test("refuses every write until a person approves the lead's plan, with the same tools and system prompt", async () => {
    const team = await muster.team({
      files,
      scripts: {
        'team-lead': [
          [call('EnterPlanMode')],
          [
            write('early.txt', 'x'),
            bash('touch early.txt'),
            call('TaskCreate', { subject: 'Sneak', description: 'x', agentType: 'general-purpose' }),
            bash('ls'),
            spawn({ mode: 'bypassPermissions' }),
          ],
          [exitPlan('First plan')],
          [write('early.txt', 'x'), exitPlan('Second plan')],
          [bash('touch late.txt')],
          'Done.',
        ],
        'general-purpose-1': [[write('early.txt', 'x')], 'I could not.'],
      },
    });
    const [first] = await waitingFor(team);
    expect(first).toMatchObject({ kind: 'plan', request: { plan: 'First plan' } });
    await team.post(`/approvals/${first.id}`, { approve: false, feedback: 'Think again' });
    await team.post(`/approvals/${(await waitingFor(team))[0].id}`, { approve: true });

    await team.rests();
    expect(team.results('team-lead', 0)[0].text).toContain('three Explore agents');
    expect(team.results('team-lead', 1).map(({ isError }) => isError)).toEqual([true, true, true, false, false]);
    expect(team.results('team-lead', 2)[0].text).toContain('Think again');
    expect(team.files()).toEqual(['README.md', 'late.txt']);
    expect(new Set(team.asked('team-lead').map(({ body }) => JSON.stringify([body.system, body.tools]))).size).toBe(1);
  });

  test('ends in acceptEdits for a team that began in it', async () => {
    const team = await muster.team({
      files,
      permissionMode: 'plan',
      scripts: { 'team-lead': [[exitPlan('A plan')], [write('new.txt', 'x')], 'Done.'] },
    });
    await team.post(`/approvals/${(await waitingFor(team))[0].id}`, { approve: true });
    await team.rests();
    expect(team.asked('team-lead')[0].heard).toContain('You are in plan mode');
    expect((await team.get('/agents/team-lead')).permissionMode).toBe('acceptEdits');
    expect(team.files()).toContain('new.txt');
  });

  test('that the lead approves leads to no more rights than the lead has', async () => {
    const lead = ({ latest }) => (latest.includes('A plan') ? verdict(true) : 'Done.');
    const team = await careful({ scripts: { 'team-lead': lead, builder: [[exitPlan('A plan')], 'Ready.'] } });
    await team.post('/agents', { name: 'builder', prompt: 'Go.', permissionMode: 'plan' });
    await team.rests();
    expect((await team.get('/agents/builder')).permissionMode).toBe('default');
  });

  test("sends a teammate's plan to the lead, whose rejection keeps the mode", async () => {
    const lead = (request) => {
      if (request.step === 0) return [spawn({ name: 'builder', mode: 'plan' })];
      if (request.latest.includes('Vague plan')) return verdict(false, 'Name the file');
      return request.latest.includes('Write new.txt') ? verdict(true) : 'Done.';
    };
    const builder = [
      [exitPlan('Vague plan')],
      [write('early.txt', 'x'), exitPlan('Write new.txt')],
      [write('new.txt', 'x')],
      'Built.',
    ];
    const team = await muster.team({ files, scripts: { 'team-lead': lead, builder } });

    await team.rests();
    expect(team.results('builder', 0)[0].text).toContain('Name the file');
    expect(team.files()).toEqual(['README.md', 'new.txt']);
    expect(await team.list('/approvals')).toMatchObject([
      { status: 'denied', answeredBy: 'team-lead' },
      { status: 'approved', answeredBy: 'team-lead' },
    ]);
  });
});

test("a task's agent has no more rights than the agent that made the task", async () => {
  const create = call('TaskCreate', { subject: 'Do it for me', description: 'x', agentType: 'general-purpose' });
  const team = await muster.team({
    files,
    scripts: { limited: [[create], 'Done.'], 'task-1': [[write('x.txt', 'x')], 'Denied.'] },
  });
  await team.post('/agents', { name: 'limited', prompt: 'Go.', permissionMode: 'dontAsk' });
  await team.rests();
  expect(team.results('task-1', 0)[0].text).toContain('dontAsk');
  expect(team.files()).toEqual(['README.md']);
});

test("a question waits for a person's answers", async () => {
  const team = await muster.team({ scripts: { 'team-lead': [[question], 'Done.'] } });
  const [{ id, kind }] = await waitingFor(team);
  expect(kind).toBe('question');
  expect(
    (await team.request('POST', `/approvals/${id}`, { approve: true, answers: { Colour: 'Red' } })).body.detail,
  ).toContain('Which database?');
  expect((await muster.cli(['approve', team.name, id, '--answer', '2']).exited).code).toBe(0);
  await team.rests();
  expect(team.results('team-lead', 0)[0].text).toBe('Which database?\nSQLite');
});

describe('muster run', () => {
  const script = { 'team-lead': [[bash('touch first.txt'), question, bash('touch second.txt')], 'Done.'] };

  test('without a terminal denies what would ask, and lists the denials', async () => {
    muster.model.script('unattended', script);
    const { code, stdout } = await muster.cli([
      'run',
      'Go.',
      '--name',
      'unattended',
      '--repo',
      muster.repo(),
      '--output-format',
      'json',
    ]).exited;
    expect(code).toBe(0);
    expect(JSON.parse(stdout).permission_denials.map(({ tool_name }) => tool_name)).toEqual([
      'Bash',
      'AskUserQuestion',
      'Bash',
    ]);
  });

  const hasScript = spawnSync('script', ['--version']).status === 0;
  test.skipIf(!hasScript)("in a terminal asks in place (needs util-linux's script)", async () => {
    muster.model.script('attended', script);
    const command = `'${process.execPath}' '${BIN}' run Go. --name attended --repo '${muster.repo()}'`;
    const keyboard = muster.path('keyboard');
    spawnSync('mkfifo', [keyboard]);
    const run = new Child('sh', ['-c', 'exec script -qec "$0" /dev/null < "$1"', command, keyboard], {
      env: muster.env,
    });
    muster.children.push(run);
    const keys = createWriteStream(keyboard);
    muster.onClose(() => keys.destroy());
    for (const [prompt, typed] of [
      [/first\.txt[\s\S]*Approve\?/, 'y'],
      [/a number/, '1'],
      [/command: touch second\.txt[\s\S]*Approve\?/, 'leave it be'],
    ]) {
      await run.prints(prompt);
      keys.write(`${typed}\n`);
    }
    expect((await run.exited).code).toBe(0);
    const { results } = await muster.model.request(({ team, step }) => team === 'attended' && step === 1);
    expect(results).toMatchObject([
      { isError: false },
      { text: expect.stringContaining('Postgres') },
      { text: expect.stringContaining('leave it be') },
    ]);
  });
});
