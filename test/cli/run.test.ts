// `run` and `report` against a daemon that is already there. daemons.test.ts covers the ones that they start.
import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { sharedMuster } from '../support/fixtures.ts';
import { commitFiles, git, writeFiles } from '../support/git.ts';
import { bash, call, gate, never, spawn, write } from '../support/model.ts';
import { TestTeam } from '../support/team.ts';
import { mint } from '../support/tokens.ts';

const muster = sharedMuster();

/** Starts `muster run` for a new team, in a repository that is also its current directory. */
function run(name, scripts, args, { repo = muster.repo(), ...options } = {}) {
  muster.model.script(name, scripts);
  const child = muster.cli(['run', '--name', name, ...args], { cwd: repo, ...options });
  return { child, exited: child.exited, team: new TestTeam(muster, name, repo) };
}

test('text: the goal comes on standard input, progress goes to standard error, and a follow-up goes on', async () => {
  const repo = muster.repo();
  writeFiles(repo, { 'draft.txt': 'uncommitted' });
  const lead = [[write('a.txt', 'a')], 'Wrote \u001b[2Ja.', [write('b.txt', 'b')], 'Wrote b.'];
  const { exited, team } = run('text', { 'team-lead': lead }, [], { repo, input: '\uFEFFWrite "a" & $more\r\n' });
  const first = await exited;
  expect(first).toMatchObject({ code: 0, stdout: 'Wrote a.\n' });
  expect(first.stderr).toMatch(/--include-dirty.*team-lead +Write a\.txt.*landed.*muster\/text/s);
  expect(team.heard('team-lead')).toContain('Write "a" & $more');
  expect(team.files()).toEqual(['README.md', 'a.txt']);

  const second = await muster.cli(['run', '--resume', 'text', 'Now b', '--verify', 'test -e b.txt', '--verbose'])
    .exited;
  expect(second).toMatchObject({ code: 0, stdout: 'Wrote b.\n' });
  expect(second.stderr).toMatch(/→ team-lead: Now b.*verify passes/s);
  expect(second.stderr).not.toContain('a.txt');

  const report = await team.get('/report');
  const [markdown, json, missing] = await Promise.all(
    [['text'], ['text', '--json'], ['nobody']].map((args) => muster.cli(['report', ...args]).exited),
  );
  expect(markdown).toMatchObject({ code: 0, stdout: report.markdown });
  expect(JSON.parse(json.stdout)).toEqual(report);
  expect(missing).toMatchObject({ code: 1, stderr: 'muster: There is no team "nobody".\n' });
});

test('json: the result is summed over the team, and the flags reach it', async () => {
  const repo = muster.repo({ 'old.txt': 'old' });
  git(repo, 'tag', 'old');
  commitFiles(repo, { 'newer.txt': 'newer' });
  const envFile = muster.path('env');
  writeFileSync(envFile, '\uFEFFGREETING=hello\r\n  # a comment\r\nWHO="the world"\r\n');
  const verify = 'test "$GREETING, $WHO" = "hello, the world"';
  const schema = '{"type":"object","required":["ok"]}';
  const { exited, team } = run(
    'json',
    {
      'team-lead': [[spawn({ subagent_type: 'Explore' }), bash('rm old.txt')], '{"ok":true}'],
      'explore-1': ['Found it.'],
    },
    [
      ...['Go', '-p', '--output-format', 'json', '--repo', repo, '--base-ref', 'old', '--env-file', envFile],
      ...['--verify', verify, '--verify-on', 'end', '--setup', 'true', '--model', 'haiku', '--max-turns', '9'],
      ...[
        '--json-schema',
        schema,
        '--allowedTools',
        'Read,Bash(git log:*) Agent',
        'Edit',
        '--disallowedTools',
        'Bash(rm:*)',
      ],
    ],
    { repo, cwd: muster.dir },
  );
  const { code, stdout, stderr } = await exited;
  expect([code, stderr]).toEqual([
    0,
    expect.stringMatching(/^There is no sandbox.*\n1 tool call was denied: Bash.\n$/),
  ]);
  const settings = await team.get();
  expect(JSON.parse(stdout)).toMatchObject({
    type: 'result',
    subtype: 'success',
    is_error: false,
    result: '{"ok":true}',
    structured_output: { ok: true },
    num_turns: 3,
    stop_reason: 'end_turn',
    total_cost_usd: settings.costUsd,
    usage: { input_tokens: 300, output_tokens: 30 },
    permission_denials: [{ tool_name: 'Bash', tool_input: { command: 'rm old.txt' } }],
    team: 'json',
    branch: 'muster/json',
  });
  expect(settings).toMatchObject({
    verified: true,
    verifyOn: 'end',
    setup: 'true',
    maxTurns: 9,
    permissionMode: 'dontAsk',
    allowedTools: ['Read', 'Bash(git log:*)', 'Agent', 'Edit'],
    disallowedTools: ['Bash(rm:*)'],
  });
  expect(team.asked('team-lead')[0].body.model).toContain('haiku');
  expect(team.files()).toEqual(['old.txt']);
});

test("stream-json: one object a line, a subagent's marked with its call; dirty files go along and are pushed", async () => {
  const [repo, remote] = [muster.repo(), muster.path('remote')];
  git(repo, 'init', '--quiet', '--bare', remote);
  git(repo, 'remote', 'add', 'origin', remote);
  writeFiles(repo, { 'draft.txt': 'uncommitted' });
  const { exited } = run(
    'lines',
    { 'team-lead': [[write('a.txt', 'a'), spawn({ subagent_type: 'Explore' })], 'Done.'], 'explore-1': ['Found it.'] },
    ['Go', '--output-format', 'stream-json', '--include-dirty', '--push', '--dangerously-skip-permissions'],
    { repo, env: { IS_SANDBOX: '1' } },
  );
  const lines = (await exited).stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(lines[0]).toMatchObject({ type: 'system', subtype: 'init', permissionMode: 'bypassPermissions' });
  const { id } = lines[2].message.content.at(-1);
  expect(lines.slice(1, -1).map(({ type, parent_tool_use_id }) => [type, parent_tool_use_id])).toEqual(
    [null, id, null].flatMap((parent) => [
      ['user', parent],
      ['assistant', parent],
    ]),
  );
  expect(lines.at(-1)).toMatchObject({ type: 'result', result: 'Done.' });
  expect(git(remote, 'show', 'muster/lines:draft.txt')).toBe('uncommitted');
});

test('a lead that runs out of turns ends the run with status 1, and goes on with more', async () => {
  const lead = [[call('Read', { file_path: 'README.md' })], 'Done.'];
  const failed = await run('turns', { 'team-lead': lead }, [
    'Go',
    '--max-turns',
    '1',
    '--permission-mode',
    'plan',
    '--output-format',
    'json',
  ]).exited;
  expect(failed.code).toBe(1);
  expect(JSON.parse(failed.stdout)).toMatchObject({
    subtype: 'error_max_turns',
    is_error: true,
    errors: [expect.stringContaining('turn')],
  });
  expect(JSON.parse(failed.stdout)).not.toHaveProperty('result');
  expect(await muster.cli(['run', '--resume', 'turns', '--max-turns', '5']).exited).toMatchObject({
    code: 0,
    stdout: 'Done.\n',
  });
});

test('Ctrl-C pauses the team, and --resume gives the lead its follow-up at the very next step', async () => {
  const step = gate();
  const { child, team } = run('paused', { 'team-lead': [step.hold([write('a.txt', 'a')]), 'Done.'] }, ['Go']);
  await step.reached;
  expect(await child.kill('SIGINT')).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('muster run --resume paused'),
  });
  expect(await team.get()).toMatchObject({ status: 'waiting', reason: 'paused' });
  step.open();
  expect(await muster.cli(['run', '--resume', 'paused', 'Be brief']).exited).toMatchObject({
    code: 0,
    stdout: 'Done.\n',
  });
  expect(team.asked('team-lead')[1].heard).toContain('Be brief');
});

test('--timeout stops the team for good', async () => {
  const { exited, team } = run('late', { 'team-lead': [never] }, ['Go', '--timeout', '50ms']);
  expect(await exited).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('--timeout') });
  expect((await team.get()).status).toBe('stopped');
});

test('wrong usage ends with status 2, names the cause and makes no team', async () => {
  const before = await muster.ok('GET', '/v1/teams');
  const cases = [
    [[], 'goal'],
    [['Go', '--colour'], '--colour'],
    [['Go', '--max-turns', 'many'], '--max-turns'],
    [['Go', '--name', 'a b'], '--name'],
    [['Go', '--json-schema', '{"type":"thing"}'], '--json-schema'],
    [['Go', '--repo', muster.path('missing')], 'missing'],
    [['--resume', 'text', '--allowedTools', 'Bash', 'Fix it'], 'put the goal first'],
    [['Go'], 'MUSTER_PORT', { env: { MUSTER_PORT: 'http' } }],
    ...(process.getuid() === 0 ? [[['Go', '--dangerously-skip-permissions'], 'IS_SANDBOX']] : []),
  ];
  for (const [args, cause, options] of cases) {
    expect(await muster.cli(['run', ...args], options).exited, cause).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining(cause),
    });
  }
  expect((await muster.ok('GET', '/v1/teams')).data.length).toBe(before.data.length);
});

test('MUSTER_URL names the daemon, whatever the data directory, and needs no key here', async () => {
  const env = { MUSTER_URL: muster.url, MUSTER_DATA_DIR: muster.path('elsewhere'), ANTHROPIC_API_KEY: undefined };
  expect(await run('remote', { 'team-lead': ['Done.'] }, ['Go'], { env }).exited).toMatchObject({
    code: 0,
    stdout: 'Done.\n',
  });
});

test('with MUSTER_SANDBOX=required, no team is made on a daemon that has no sandbox', async () => {
  const { exited, team } = run('unconfined', {}, ['Go'], { env: { MUSTER_SANDBOX: 'required' } });
  expect(await exited).toMatchObject({ code: 1, stderr: expect.stringContaining('a worker with no sandbox') });
  expect((await team.request('GET', '')).status).toBe(404);
});

test("a team's own token can resume it", async () => {
  const team = await muster.team({ scripts: { 'team-lead': ['Done.'] } });
  const env = { MUSTER_URL: muster.url, MUSTER_TOKEN: (await mint(muster, { team: team.name })).token };
  expect(await muster.cli(['run', '--resume', team.name], { env }).exited).toMatchObject({
    code: 0,
    stdout: 'Done.\n',
  });
});
