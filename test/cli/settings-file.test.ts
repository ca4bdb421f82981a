import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DEFAULT_SETTINGS } from '../../schema/teams/team-settings.ts';
import { bubblewrapWorks } from '../sandbox/support.ts';
import { ownMuster, sharedMuster } from '../support/fixtures.ts';
import { commitFiles, writeFiles } from '../support/git.ts';
import { gate, write } from '../support/model.ts';
import { TestTeam } from '../support/team.ts';
import { HAS_TERMINAL, inTerminal } from '../support/terminal.ts';
import { mint } from '../support/tokens.ts';

const muster = sharedMuster();
const fileWith = (settings) => ({ '.muster.json': JSON.stringify(settings) });
const repoWith = (settings) => muster.repo({ 'src/a.txt': 'a', ...fileWith(settings) });

let runs = 0;
function prepare(on = muster) {
  const name = `file-${++runs}`;
  on.model.script(name, { 'team-lead': ['Done.'] });
  return { args: ['run', 'Go', '--name', name], team: new TestTeam(on, name) };
}

async function run(cwd, flags = [], on = muster) {
  const { args, team } = prepare(on);
  const end = await on.cli([...args, ...flags], { cwd }).exited;
  const { status, body } = await team.request('GET', '');
  return { ...end, team: status === 404 ? null : body };
}

test('run takes the file as it is in the checkout, from a subfolder too, says so, and lets flags win', async () => {
  const repo = repoWith({ maxTurns: 1, allowedHosts: ['committed.example'] });
  writeFiles(repo, fileWith({ verify: 'true', maxTurns: 7, maxAgents: 3, protectedPaths: ['a'], onRedBase: 'land' }));
  const flags = ['--max-turns', '9', '--protect', 'ci/**', '--protect', '*.{a,{b,c}}, d,a', '--on-red-base', 'stop'];
  const { code, stderr, team } = await run(join(repo, 'src'), ['--trust-repo', '--verify-timeout', '20m', ...flags]);
  expect(code).toBe(0);
  expect(team).toMatchObject({
    verify: 'true',
    maxAgents: 3,
    maxTurns: 9,
    protectedPaths: ['a', 'ci/**', '*.{a,{b,c}}', 'd'],
    onRedBase: 'stop',
    verifyTimeoutMs: 1_200_000,
    allowedHosts: [],
    warnings: [],
  });
  expect(stderr).toMatch(/From \.muster\.json:\n {2}verify: "true"\n.*maxAgents: 3\n.*Flags win over its .*maxTurns/s);
  expect(stderr).not.toMatch(/uncommitted|no checks/);
});

test("vars need consent, and --var leaves the file's other variables", async () => {
  const repo = repoWith({ vars: { A: 'file', B: 'file' } });
  expect(await run(repo, ['--var', 'A=flag'])).toMatchObject({ code: 2, team: null });
  expect((await run(repo, ['--var', 'A=flag', '--trust-repo'])).team.vars).toEqual({ A: 'flag', B: 'file' });
});

test("what a person's token does not allow is left out, and they get no advice that they cannot follow", async () => {
  const beyond = { allowedTools: ['Bash'], permissionMode: 'bypassPermissions', push: true, maxBudgetUsd: 9 };
  const repo = repoWith({ ...beyond, allowedHosts: ['given.test', 'other.test'], maxTurns: 7 });
  const person = { name: 'Tester', email: 'tester@example.com' };
  const { token } = await mint(muster, {
    person,
    repos: [repo],
    limits: { allowedHosts: ['given.test'], maxBudgetUsd: 2 },
  });
  const asPerson = (args) =>
    muster.cli(args, { cwd: repo, env: { MUSTER_URL: muster.url, MUSTER_TOKEN: token } }).exited;
  const { args, team } = prepare();
  const { code, stderr } = await asPerson(args);
  expect(code, stderr).toBe(0);
  expect(await team.get()).toMatchObject({ maxTurns: 7, maxBudgetUsd: 2, allowedHosts: [], allowedTools: [] });
  expect(stderr).toContain('widens rights: allowedHosts. Run in a terminal and say yes');
  const leftOut = stderr.split('The admin can allow it:')[1];
  for (const [field, value] of Object.entries({ ...beyond, allowedHosts: ['other.test'] }))
    expect(leftOut).toContain(`${field}: ${JSON.stringify(value)}`);
  expect(stderr).not.toContain('--trust-repo');

  const init = await asPerson([
    'init',
    '--force',
    '--verify',
    'true',
    '--allow-host',
    'given.test',
    '--allow-host',
    'other.test',
  ]);
  expect(init).toMatchObject({ code: 0, stderr: expect.stringContaining('Left out of the trial') });
  const after = prepare();
  await asPerson(after.args);
  expect((await after.team.get()).allowedHosts).toEqual(['given.test']);
});

test("--disallowedTools adds to the file's list, and $schema is left to editors", async () => {
  const repo = repoWith({ $schema: './schema.json', disallowedTools: ['WebFetch'] });
  expect((await run(repo, ['--disallowedTools', 'Bash'])).team.disallowedTools).toEqual(['WebFetch', 'Bash']);
});

test('every team setting can be in the file', async () => {
  const { trustRepo, ...all } = DEFAULT_SETTINGS;
  expect(await run(muster.dir, ['--repo', repoWith(all)])).toMatchObject({ code: 0, team: all });
});

test('a file works as editors and PowerShell save it', async () => {
  const text = '\uFEFF// Ours\r\n{\r\n\t"description": "café", /* why */\r\n\t"askTools": ["Bash",],\r\n}\r\n';
  for (const encoding of ['utf8', 'utf16le']) {
    const repo = muster.repo({ '.muster.json': Buffer.from(text, encoding) });
    expect((await run(repo)).team).toMatchObject({ description: 'café', askTools: ['Bash'] });
  }
});

test('a bad file is refused with the field or line at fault, and no secret is repeated', async () => {
  const repo = muster.repo();
  const cases = [
    ['{"verfy": "true"}', '"verfy"'],
    ['{"maxTurns": "3"}', 'maxTurns: '],
    ['{"allowedHosts": ["https://a.example"]}', 'allowedHosts.0: '],
    ['{"env": {"TOKEN": "hunter2"}}', '--env-file'],
    ['{"trustRepo": true}', 'trustRepo: '],
    ['{"prompt": "Do this instead"}', '"prompt"'],
    ['{\n"verify": hunter2\n}', 'line 2'],
    ['{"maxTurns": 1\n"maxAgents": 1}', 'a comma is missing before what stands on line 2'],
    [' '.repeat(2 ** 20 + 1), 'bytes'],
  ];
  for (const [text, cause] of cases) {
    writeFileSync(join(repo, '.muster.json'), text);
    const { code, stderr, team } = await run(repo, ['--trust-repo']);
    expect([code, team], cause).toEqual([2, null]);
    expect(stderr).toMatch(/^muster: \.muster\.json cannot be used: /);
    expect(stderr).toContain(cause);
    expect(stderr).not.toContain('hunter2');
  }
  const odd = muster.repo();
  mkdirSync(join(odd, '.muster.json'));
  expect(await run(odd)).toMatchObject({ code: 2, stderr: expect.stringContaining('not a file') });
});

const RIGHTS = {
  allowedHosts: ['a.example'],
  allowedTools: ['Bash'],
  permissionMode: 'bypassPermissions',
  mcpServers: { db: { command: 'true' } },
  push: true,
};

test('with no one to ask, what widens rights is left out, and what narrows them is taken', async () => {
  const { code, stderr, team } = await run(repoWith({ ...RIGHTS, disallowedTools: ['WebFetch'] }));
  expect(code).toBe(0);
  expect(team).toMatchObject({ ...DEFAULT_SETTINGS, mcpServerNames: [], disallowedTools: ['WebFetch'] });
  expect(stderr).toMatch(/Left out .*permissionMode, allowedTools, allowedHosts, push, mcpServers\. Pass --trust-repo/);

  expect((await run(repoWith({ permissionMode: 'plan' }))).team.permissionMode).toBe('plan');
  const editing = repoWith({ permissionMode: 'acceptEdits' });
  expect((await run(editing, ['-p'])).team.permissionMode).toBe('dontAsk');
  expect((await run(editing, ['-p', '--trust-repo'])).team.permissionMode).toBe('acceptEdits');
});

test('checks are never left out: with no sandbox and no consent there is no team', async () => {
  const repo = repoWith({ verify: 'echo \u001b[2K\u202e\nverify' });
  const { code, stderr, team } = await run(repo);
  expect([code, team]).toEqual([2, null]);
  expect(stderr).toContain('verify: "echo \\u001b[2K\\u{202e}\\nverify"\nPass --trust-repo');
  expect(await run(repo, ['--verify', 'true'])).toMatchObject({ code: 0, team: { verify: 'true' } });
});

test.skipIf(!bubblewrapWorks('the sandboxed settings file'))('in a sandbox only secrets call for consent', async () => {
  const sandboxed = await (await ownMuster({ env: { MUSTER_SANDBOX: 'required' } })).start();
  const checks = { setup: 'touch made', verify: 'test -e made' };
  const repo = repoWith(checks);
  expect(await run(repo, [], sandboxed)).toMatchObject({ code: 0, team: checks });

  const secrets = muster.path('secrets');
  writeFileSync(secrets, 'TOKEN=hunter2');
  expect(await run(repo, ['--setup-env-file', secrets], sandboxed)).toMatchObject({ code: 2, team: null });

  const refusal = (why) => ({ code: 2, team: null, stderr: expect.stringContaining(why) });
  commitFiles(repo, { '.gitignore': '.env', '.worktreeinclude': '.env' });
  expect(await run(repo, ['--include-dirty'], sandboxed)).toMatchObject({ code: 0, team: checks });
  writeFiles(repo, { 'notes.txt': 'mine' });
  expect(await run(repo, ['--include-dirty'], sandboxed)).toMatchObject(refusal('could read your uncommitted files'));
  writeFiles(repo, { '.env': 'TOKEN=hunter2' });
  expect(await run(repo, [], sandboxed)).toMatchObject(refusal('.worktreeinclude'));
  expect(await run(repo, ['--trust-repo'], sandboxed)).toMatchObject({ code: 0, team: checks });
});

test.skipIf(!HAS_TERMINAL)('a yes is remembered for that checkout and those very values; a no is not', async () => {
  const settings = { verify: 'true', allowedHosts: ['a.example'] };
  const repo = repoWith(settings);
  const answer = async (keys) => {
    const terminal = inTerminal(muster, [...prepare().args, '--repo', repo]);
    await terminal.prints(/verify: "true"\s+allowedHosts: \["a.example"\].*\[y\/N\]/s);
    terminal.type(keys);
    return (await terminal.exited).code;
  };
  expect(await answer('\n')).toBe(2);
  expect(await answer('\u0003')).toBe(1);
  expect(await answer('what?\ny\n')).toBe(0);
  expect(await run(repo)).toMatchObject({ code: 0, team: settings });
  expect(await run(repoWith(settings))).toMatchObject({ code: 2, team: null });
  writeFiles(repo, fileWith({ ...settings, allowedHosts: ['*'] }));
  expect((await run(repo)).team).toMatchObject({ verify: 'true', allowedHosts: [] });
});

test('a run with no checks says so before the model has answered, also with -p', async () => {
  const step = gate();
  muster.model.script('unchecked', { 'team-lead': [step.hold('Done.')] });
  const child = muster.cli(['run', 'Go', '-p', '--name', 'unchecked'], { cwd: muster.repo() });
  await child.prints(/no checks.*muster init/);
  step.open();
  expect((await child.exited).code).toBe(0);
});

test('the API uses the committed file only with trustRepo, under the request, and never what agents land', async () => {
  const settings = { maxTurns: 7, maxAgents: 3, allowedHosts: ['a.example'], mcpServers: RIGHTS.mcpServers };
  const repo = repoWith(settings);
  writeFiles(repo, fileWith({ maxTurns: 1 }));
  expect(await (await muster.team({ repo })).get()).toMatchObject({
    maxTurns: null,
    allowedHosts: [],
    warnings: [{ source: '.muster.json', message: expect.stringContaining('trustRepo') }],
  });
  const expected = { maxTurns: 7, maxAgents: 2, allowedHosts: ['a.example'], mcpServerNames: ['db'] };
  expect(await (await muster.team({ repo, trustRepo: true, maxAgents: 2 })).get()).toMatchObject(expected);

  const lead = [[write('.muster.json', '{"allowedHosts":["*"]}')], 'Done.'];
  const team = await muster.team({ repo, trustRepo: true, mcpServers: {}, scripts: { 'team-lead': lead } });
  expect(await team.rests()).toMatchObject({ allowedHosts: ['a.example'] });
  expect(team.show('.muster.json')).toContain('*');

  commitFiles(repo, fileWith({ env: {} }));
  expect(await muster.request('POST', '/v1/teams', { repo, trustRepo: true })).toMatchObject({
    status: 400,
    body: { code: 'invalid_repo', detail: expect.stringContaining('env: ') },
  });
});

test('for a URL, run leaves the file to the server, and says what that took', async () => {
  const url = `file://${repoWith({ verify: 'true' })}`;
  const trusted = await run(muster.dir, ['--repo', url, '--trust-repo']);
  expect(trusted.team.verify).toBe('true');
  expect(trusted.stderr).toContain('From .muster.json:\n  verify: "true"\n');
  expect(trusted.stderr).not.toContain('no checks');
  expect((await run(muster.dir, ['--repo', url])).stderr).toMatch(/no checks.*\.muster\.json: .*trustRepo/s);
});
