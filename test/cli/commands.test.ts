import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { sharedMuster } from '../support/fixtures.ts';
import { git } from '../support/git.ts';
import { hire } from '../support/members.ts';
import { bash, gate, never, write } from '../support/model.ts';
import { HAS_TERMINAL, inTerminal } from '../support/terminal.ts';

const muster = sharedMuster();
const cli = (...args) => muster.cli(args).exited;
const json = async (...args) => JSON.parse((await cli(...args, '--json')).stdout);

const ESC = '\u001b';

test('a team is followed, steered and read from commands, whose piped output is plain', async () => {
  const content = `${ESC}[2Jcleared\r\n`;
  const step = gate();
  const team = await muster.team({
    files: { 'README.md': 'A project\n' },
    scripts: { 'team-lead': [[write('a.txt', content)], step.hold('Waiting.'), `Done${ESC}[2J\u009b.`] },
  });
  await team.post('/tasks', { subject: 'Spare' });
  await team.patch('/tasks/1', { status: 'completed' });
  await step.reached;
  const watching = muster.cli(['watch', team.name]);
  const [paused, sent, unlanded] = await Promise.all([
    cli('pause', team.name),
    muster.cli(['send', team.name], { input: 'Be "brief"\r\n' }).exited,
    cli('diff', team.name, 'team-lead', '--stat'),
  ]);
  expect([paused.stdout, sent.stdout]).toEqual([`Team ${team.name} is paused.\n`, 'Sent to team-lead.\n']);
  expect(unlanded.stdout).toMatch(/\+1 +-0 +a\.txt\n1 file/);
  await watching.prints(/the team waits \(paused\)/);
  step.open();
  expect(await json('resume', team.name)).toMatchObject({ status: 'running' });
  const watched = await watching.exited;
  expect(watched).toMatchObject({ code: 0, stderr: '' });
  expect(watched.stdout).toMatch(/team-lead +Write a\.txt.*landed.*\nCompleted after 3 turns/s);
  expect(team.heard('team-lead')).toContain('Be "brief"');

  const [teams, status, facts, events, patch] = await Promise.all([
    cli('teams'),
    cli('status', team.name),
    json('status', team.name),
    cli('watch', team.name, '--json'),
    cli('diff', team.name),
  ]);
  expect(teams.stdout.split('\t').slice(0, 3)).toEqual([team.name, 'completed', String(facts.costUsd)]);
  expect(status.stdout).toMatch(/completed.*team-lead +idle.*✓ 1 Spare.*Done\..*The work is on muster\//s);
  expect(facts).toMatchObject({ agents: [{ name: 'user' }, { name: 'team-lead' }], tasks: [{}], approvals: [] });
  expect(events.stdout.trimEnd().split('\n').map(JSON.parse)).toEqual(await team.list('/events'));
  for (const { stdout } of [watched, status, events]) expect(stdout).not.toMatch(/[^\P{Cc}\n]/u);
  writeFileSync(`${team.repo}.patch`, patch.stdout);
  git(team.repo, 'apply', '--index', `${team.repo}.patch`);
  expect(git(team.repo, 'diff', team.branch)).toBe('');
});

test('stop ends an agent or a team, and what cannot be done is said, with status 1 or 2', async () => {
  const team = await muster.team({ scripts: { ann: [never] } });
  await hire(team, 'ann', { prompt: 'Go.' });
  expect(await cli('stop', team.name, 'ann')).toMatchObject({ code: 0, stdout: 'ann has stopped.\n' });
  expect(await json('stop', team.name)).toMatchObject({ status: 'stopped' });
  const cases = [
    [['watch', team.name], 1, 'Stopped after'],
    [['resume', team.name], 1, 'which is final'],
    [['send', team.name], 2, 'Give the message'],
    [['status'], 2, '--help'],
  ];
  for (const [args, code, cause] of cases) {
    const result = await cli(...args);
    expect([result.code, result.stdout + result.stderr]).toEqual([code, expect.stringContaining(cause)]);
  }
});

test('-p says what it denied, and the first line of stream-json describes the lead that was chosen', async () => {
  const repo = muster.repo({
    '.claude/agents/scribe.md': '---\nname: scribe\ndescription: Writes.\ntools: Read, Write\n---\nWrite.\n',
    '.claude/skills/tidy/SKILL.md': '---\nname: tidy\ndescription: Tidies.\n---\nTidy.\n',
  });
  muster.model.script('denied', { 'team-lead': [[write('a.txt', 'a')], 'I could not.'] });
  const flags = ['--name', 'denied', '--repo', repo, '--agent', 'scribe', '--output-format', 'stream-json'];
  const { code, stdout, stderr } = await cli('run', 'Go', '-p', ...flags);
  expect(code).toBe(0);
  expect(stderr).toMatch(/1 tool call was denied: Write\..*--permission-mode acceptEdits\n$/);
  expect(JSON.parse(stdout.split('\n')[0])).toMatchObject({
    tools: ['Read', 'Write'],
    mcp_servers: [],
    agents: expect.arrayContaining(['Explore', 'scribe']),
    skills: ['tidy'],
  });
});

test('doctor passes with a warning, and fails on what would stop a team, with the remedy', async () => {
  const examine = async (env) => {
    const { code, stdout } = await muster.cli(['doctor', '--json'], { env }).exited;
    const { checks } = JSON.parse(stdout);
    const problems = checks.filter(({ status }) => status === 'problem');
    return [code, Object.fromEntries(problems.map(({ name, remedy }) => [name, remedy]))];
  };
  const [healthy, ...ill] = await Promise.all([
    cli('doctor'),
    examine({ ANTHROPIC_BASE_URL: `${muster.url}/not-a-model`, MUSTER_SANDBOX: 'required' }),
    examine({ MUSTER_TOKEN: 'wrong', PATH: muster.dir }),
  ]);
  expect(healthy.code, healthy.stdout).toBe(0);
  expect(healthy.stdout).toMatch(
    /^ok +git.*^warning +sandbox.*^ok +database.*^ok +queue.*^ok +workers +1 .*^ok +model/ms,
  );
  expect(ill).toEqual([
    [1, { sandbox: expect.any(String), model: expect.stringContaining('ANTHROPIC_BASE_URL') }],
    [1, { git: expect.stringContaining('Install'), daemon: expect.stringContaining('MUSTER_TOKEN') }],
  ]);
});

test.skipIf(!HAS_TERMINAL)('in a terminal, watch draws a tree, asks in place, and cleans up on Ctrl-C', async () => {
  const team = await muster.team({
    permissionMode: 'default',
    scripts: { 'team-lead': [[bash('touch first')], [bash('touch second')], never] },
  });
  const watch = inTerminal(muster, ['watch', team.name], { NO_COLOR: '1' });
  await watch.prints(/touch first[\s\S]*Approve\?/);
  const list = await inTerminal(muster, ['teams'], { NO_COLOR: '1' }).exited;
  expect(list.stdout).toMatch(new RegExp(`Needs attention\\s+${team.name} +waiting.*\\s+1 request to answer\\r`));
  watch.type('y\n');
  await watch.prints(/command: touch second[\s\S]*Approve\?/);
  const [{ id }] = await team.list('/approvals?status=pending');
  await team.post(`/approvals/${id}`, { approve: true });
  await watch.prints(/approved meanwhile[\s\S]*running +\$0\.\d*[1-9][\s\S]*team-lead +Bash touch second/);
  watch.type('\u0003');
  const { code, stdout } = await watch.exited;
  expect(code).toBe(0);
  expect(stdout.endsWith(`\r${ESC}[J${ESC}[?25h`)).toBe(true);
  expect(stdout).not.toMatch(/\[\d+m/);
  expect((await team.get()).status).toBe('running');
  await team.post('/stop');
});
