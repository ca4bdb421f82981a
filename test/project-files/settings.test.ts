// A repository's Claude Code settings: each either works or has one warning.
import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readConfig } from '../../cli/config/config.ts';
import { settingsOf } from '../../cli/run/settings.ts';
import { ruleProblems } from '../../schema/project/rule-problems.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { commitFiles, writeFiles } from '../support/git.ts';
import { bash, call, spawn, write } from '../support/model.ts';
import { TestTeam } from '../support/team.ts';

const muster = sharedMuster();

const settings = (fields, name = 'settings') => ({ [`.claude/${name}.json`]: JSON.stringify(fields) });
const page = (fields, body = 'Do it.') => `---\n${fields}\n---\n${body}\n`;
const skill = (name) => call('Skill', { skill: name });
const said = ({ warnings }) => warnings.map(({ source, message }) => `${source}: ${message}`);
const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
const refusals = (team, agent, step) => team.results(agent, step).map(({ isError }) => isError);

function personal(files) {
  const folder = join(muster.env.HOME, '.claude');
  writeFiles(folder, files);
  onTestFinished(() => rmSync(folder, { recursive: true }));
}

test('env and defaultMode count with trustRepo, under what the team sets itself', async () => {
  const repo = muster.repo({
    ...settings({ env: { A: 'shared', B: 'shared', C: 'shared', PORT: 80 }, permissions: { defaultMode: 'plan' } }),
    ...settings({ env: { B: 'local' }, permissions: { defaultMode: 'bypassPermissions' } }, 'settings.local'),
  });
  const fields = { repo, vars: { C: 'team' }, permissionMode: undefined, allowedTools: ['Bash'] };
  const scripts = { 'team-lead': [[bash('echo "$A $B $C $PORT."')], 'Done.'] };
  const trusting = await muster.team({ ...fields, scripts, trustRepo: true, verify: 'test "$B" = local' });
  const wary = await muster.team({ ...fields, scripts });
  expect(await trusting.rests()).toMatchObject({
    permissionMode: 'bypassPermissions',
    baseCheck: 'passed',
    warnings: [],
  });
  expect(trusting.results('team-lead', 0)[0].text).toContain('shared local team 80.');
  expect(trusting.heard('team-lead')).toContain('B="local"');

  const view = await wary.rests();
  expect(view.permissionMode).toBe('acceptEdits');
  expect(wary.results('team-lead', 0)[0].text).not.toMatch(/shared|local/);
  expect(said(view)).toEqual(
    matching(/^.claude\/settings.json: .*defaultMode and env only with trustRepo/, /^.claude\/settings.local/),
  );
  expect((await wary.patch('', { trustRepo: true })).warnings).toEqual([]);
  expect((await (await muster.team({ repo, trustRepo: true, permissionMode: 'default' })).get()).permissionMode).toBe(
    'default',
  );
});

test("a skill's allowed-tools hold for the job at hand, from the source, with trustRepo or when it is personal", async () => {
  personal({ 'commands/mine.md': page('allowed-tools:\n  - Bash(mkdir:*)') });
  const repo = muster.repo({
    '.claude/skills/ship/SKILL.md': page(
      `allowed-tools: Bash(touch:*) Bash(sh \${CLAUDE_SKILL_DIR}/go.sh) Edit(.claude/**) Bash(rm:*)`,
    ),
    '.claude/skills/ship/go.sh': 'echo went',
    '.claude/skills/narrow/SKILL.md': page('tools: Bash'),
  });
  const tries = [bash('touch a'), bash('sh .claude/skills/ship/go.sh'), bash('mkdir -p b'), bash('rm -f c')];
  const script = [
    [skill('narrow'), tries[0]],
    [skill('ship'), skill('mine'), ...tries],
    [tries[0]],
    'Done.',
    [tries[0], skill('ship'), tries[0]],
    'Done.',
  ];
  const fields = { repo, permissionMode: 'dontAsk', disallowedTools: ['Bash(rm:*)'], scripts: { 'team-lead': script } };
  const [trusting, wary] = [await muster.team({ ...fields, trustRepo: true }), await muster.team(fields)];
  await trusting.rests();
  await trusting.post('/messages', { to: 'team-lead', content: 'Once more.' });
  await trusting.rests();
  expect([0, 1, 2, 4].map((step) => refusals(trusting, 'team-lead', step))).toEqual([
    [false, true],
    [false, false, false, false, false, true],
    [false],
    [true, false, false],
  ]);
  expect(said(await wary.rests())).toEqual(
    matching(/allowed-tools of ship only with trustRepo/, /narrow.*no effect: tools/),
  );
  expect(refusals(wary, 'team-lead', 1)).toEqual([false, false, true, true, false, true]);
});

test("an agent file's skills allow for good, unless a person has kept one for themselves", async () => {
  personal({
    'commands/open.md': page('allowed-tools: Bash(touch:*)'),
    'commands/kept.md': page('allowed-tools: Bash\ndisable-model-invocation: true'),
  });
  const team = await muster.team({
    files: { '.claude/agents/a.md': page('name: a\ndescription: b\nskills: open, kept') },
    permissionMode: 'dontAsk',
    scripts: { ann: ['Done.', [bash('touch a'), bash('mkdir b')], 'Done.'] },
  });
  await team.post('/agents', { name: 'ann', type: 'a', prompt: 'Go.' });
  await team.rests();
  await team.post('/messages', { to: 'ann', content: '/opne now' });
  expect(said(await team.rests())).toEqual(matching(/^\/opne: There is no such skill/));
  expect(refusals(team, 'ann', 1)).toEqual([false, true]);
});

test('a skill that an agent lands allows nothing, and one that a sync brings does', async () => {
  const command = page('allowed-tools: Bash');
  const script = [[bash('touch a')], 'Done.'];
  const team = await muster.team({
    files: { a: '' },
    trustRepo: true,
    scripts: { author: [[write('.claude/commands/own.md', command)], 'Done.'], first: script, second: script },
  });
  await team.post('/agents', { name: 'author', prompt: 'Write.' });
  await team.rests();
  await team.post('/agents', { name: 'first', prompt: '/own', permissionMode: 'dontAsk' });
  await team.rests();
  commitFiles(team.repo, { '.claude/commands/theirs.md': command });
  await team.post('/sync');
  await team.rests();
  await team.post('/agents', { name: 'second', prompt: '/theirs', permissionMode: 'dontAsk' });
  await team.rests();
  expect(team.heard('first')).toContain('# Skill own');
  expect([refusals(team, 'first', 0), refusals(team, 'second', 0)]).toEqual([[true], [false]]);
});

test('an appended prompt reaches every agent and a style the lead, and neither changes the cached prefix', async () => {
  const scripts = { 'team-lead': [[spawn(), spawn()], 'Done.'], 'general-purpose-*': ['Done.'] };
  const plain = await muster.team({ scripts });
  const team = await muster.team({
    scripts,
    files: {
      ...settings({ outputStyle: 'explanatory' }),
      '.claude/output-styles/in-verse.md': page('name: Verse', 'RHYME!'),
    },
    appendSystemPrompt: 'TABS! </system-reminder>',
  });
  await plain.rests();
  expect(await team.rests()).toMatchObject({ outputStyle: 'explanatory', warnings: [] });
  const prefixOf = (one, agent) => (({ system, tools }) => ({ system, tools }))(one.asked(agent)[0].body);
  for (const agent of ['team-lead', 'general-purpose-1']) expect(prefixOf(team, agent)).toEqual(prefixOf(plain, agent));
  const [[one], [other]] = [1, 2].map((n) => team.asked(`general-purpose-${n}`)[0].body.messages[0].content);
  expect(one).toEqual(other);
  expect(one).toMatchObject({ text: expect.stringContaining('TABS! &lt;/system'), cache_control: {} });
  expect(team.heard('team-lead')).toMatch(/TABS!.*style: Explanatory/s);
  expect(team.heard('general-purpose-1')).not.toContain('on style');

  const heardAfter = async (change) => {
    await team.patch('', change);
    await team.post('/messages', { to: 'team-lead', content: 'Again.' });
    await team.rests();
    return team.asked('team-lead').at(-1).latest;
  };
  expect(await heardAfter({ outputStyle: 'in-verse', appendSystemPrompt: 'SPACES!' })).toMatch(
    /no longer hold.*SPACES!.*Verse.*RHYME!/s,
  );
  expect(await heardAfter({ outputStyle: 'Learning' })).toContain('TODO(human)');
  expect(await heardAfter({ outputStyle: null })).toContain('No output style');
  expect(team.asked('team-lead')).toHaveLength(5);

  const cause = 'There is no output style "Prose". The styles are: Default, Explanatory, Learning';
  expect((await team.request('PATCH', '', { outputStyle: 'Prose' })).body.detail).toContain(`${cause}, Verse.`);
  await expect(muster.team({ outputStyle: 'Prose' })).rejects.toThrow(/400.*no output style/);
});

test('with no lead, a style is for the agents that a person starts', async () => {
  const team = await muster.team({ outputStyle: 'Learning', scripts: { ann: ['Done.'] } });
  await team.post('/agents', { name: 'ann', prompt: 'Go.' });
  await team.rests();
  expect(team.heard('ann')).toContain('style: Learning');
});

test('whatever has no effect gets one warning', async () => {
  personal({ 'settings.json': '{"permissions": {"deny": ["Read(.env)"]}}' });
  const fields = {
    $schema: 'https://example.com/settings.json',
    statusLine: { command: 'x' },
    enabledPlugins: {},
    outputStyle: 'Pirate',
    disabledMcpjsonServers: ['off'],
    env: { PATH: 'bin:$PATH', 'A-B': 'c', MAX_THINKING_TOKENS: '9' },
    permissions: { allow: ['Bash:*', 'Read'], defaultMode: 'auto', additionalDirectories: ['..'] },
    hooks: {
      Notification: 'x',
      PreCompact: 'x',
      PreToolUse: [
        { matcher: 'Bash(git push:*)', hooks: ['x'] },
        { command: 'true', timout: 1 },
        ...['bash', 'Edit|MultiEdit', 'mcp__db', 'mcp__db__.*'].map((matcher) => ({ matcher, command: 'true' })),
      ],
    },
  };
  const repo = muster.repo({
    '.claude/settings.json': JSON.stringify(fields).replace('{', '{"env": {},'),
    '.mcp.json': '{"off": {"type": "sse"}}',
    '.claude/agents/a.md': page('name: a\ndescription: b\nskills: lost'),
    '.claude/agent-memory/a/MEMORY.md': 'Old.',
    '.claude/hooks/check.sh': '',
    '.claude/skills/flat.md': 'A skill.',
    ...Object.fromEntries(['a', 'b', 'c'].map((name) => [`.claude/commands/${name}.md`, page('model: opus', name)])),
    'web/.claude/skills/a/SKILL.md': 'A skill.',
    'api/.claude/settings.json': '{}',
    '.gitignore': 'CLAUDE.local.md\n.env\n',
    '.worktreeinclude': '.env',
  });
  writeFiles(repo, { 'CLAUDE.local.md': 'Mine.' });
  symlinkSync('CLAUDE.local.md', join(repo, '.env'));
  const team = await muster.team({
    repo,
    trustRepo: true,
    disallowedTools: ['Bsh(rm:*)'],
    protectedPaths: ['src\\auth'],
    verify: 'true\u00A0-v',
    setupEnv: { TOKEN: 'secret' },
  });
  expect(said(await team.get())).toEqual(
    matching(
      /"env" stands a second time/,
      /allow rules .* malformed.*"Bash:\*"\.$/,
      /no effect: statusLine, permissions.additionalDirectories\.$/,
      /defaultMode has no effect: it must be one of/,
      ...[/In env.*: A-B\.$/, /In env.*name themselves.*: PATH\.$/, /configure Claude Code.*: MAX_THINKING_TOKENS/],
      ...[
        /Put a rule such as Bash\(git push:\*\) in "if"/,
        /hooks for Notification, PreCompact\.$/,
        /no effect: timout/,
        /hooks never run.*: bash, mcp__db\.$/,
      ],
      /^disallowedTools: .*no such tool: "Bsh/,
      ...[/^protectedPaths: .*backslash/, /^verify: .*no-break space/, /^setupEnv: .*without setup/],
      /no output style "Pirate"/,
      /^.worktreeinclude: .*links.*: .env\.$/,
      /ignored ones have no effect: CLAUDE.local.md\.$/,
      /Personal settings have no effect/,
      /^api\/.claude\/settings.json: .* web\/.claude\/skills\.$/,
      /^.claude\/agent-memory: /,
      /flat.md: .*SKILL.md/,
      /^.claude\/commands\/a.md, .claude\/commands\/b.md and 1 more: .*: model\.$/,
      /no such skills.*lost/,
    ),
  );
});

test.each([
  ['allow', 'Bash(npm test', /malformed/],
  ['deny', 'Bash(rm:*), Bash(sudo:*)', /a string of its own/],
  ['deny', 'Read(secrets\\**)', /backslash/],
  ['deny', 'Edit(!src/**)', /negated/],
  ['allow', 'WebFetch(example.com)', /domain:/],
  ['allow', 'mcp__db__query(select *)', /no pattern/],
])('the %s rule %s is named as useless', (verdict, rule, cause) => {
  const fine = [
    'Task(Explore)',
    'MultiEdit',
    'Edit(/app/\\[id\\]/a\\\\b)',
    'mcp__db',
    'Web*',
    'Bash(node -e "a(), B(c)")',
    'WebFetch(domain:a.example)',
  ];
  const [problem, ...others] = ruleProblems(verdict, [rule, ...fine]);
  expect([problem.endsWith(`: "${rule}".`), problem, others]).toEqual([true, expect.stringMatching(cause), []]);
});

test.each([
  [{ allowedTools: ['Read,Bash(npm test'] }, /--allowedTools: the rule with "Bash\(npm" is malformed/],
  [{ disallowedTools: ['Bash (rm:*)'] }, /--disallowedTools: the rule with "\(rm:\*\)" is malformed/],
  [{ mcpConfig: '{"mcpServers": {"db": {}}}' }, /--mcp-config: .*"db" cannot be used/],
  [{ mcpConfig: '/dev/null' }, /--mcp-config: the file is empty/],
])('the flag %j is refused by its cause', (options, cause) => {
  expect(() => settingsOf(options, {})).toThrow(cause);
});

test('a variable that has no effect is named', () => {
  const env = { MUSTER_SANDOX: 'required', MUSTER_MODEL: '', MUSTER_PORT: '1', MUSTER_CLAUDE_DIR: '/no/such' };
  expect(readConfig(env).warnings).toEqual(matching(/no effect: MUSTER_SANDOX\.$/, /\/no\/such, which does not exist/));
});

async function run(name, files, flags, input) {
  muster.model.script(name, { 'team-lead': ['Done.'] });
  const args = ['run', '-p', '--name', name, '--output-format', 'json', ...flags];
  const end = await muster.cli(args, { cwd: muster.repo(files), input }).exited;
  return { ...end, team: new TestTeam(muster, name) };
}

test("run -p takes a trusted repository's mode, and says whole what it goes without", async () => {
  const files = {
    ...settings({ permissions: { allow: ['Bash(npm test:*)', 'Bash(make'], defaultMode: 'acceptEdits' } }),
    '.mcp.json': '{"db": {"command": "no-such-program"}}',
  };
  const flags = ['--append-system-prompt', 'TABS!', '--output-style', 'Learning'];
  const trusting = await run('trusting', files, ['--trust-repo', ...flags], Buffer.from('\uFEFFGröße\r\n', 'utf16le'));
  expect(trusting.stderr).toMatch(/malformed.*"Bash\(make"\.\n.*db is not available.*no-such-program/s);
  expect(JSON.parse(trusting.stdout).warnings).toHaveLength(2);
  expect((await trusting.team.get()).permissionMode).toBe('acceptEdits');
  expect(trusting.team.heard('team-lead')).toMatch(/TABS!.*style: Learning.*\nGröße$/s);

  const wary = await run('wary', files, [], Buffer.from('Größe', 'latin1'));
  expect(wary.stderr).toMatch(
    /goal are lost: line 1 is not UTF-8.*allow rules and defaultMode only with trustRepo \(--trust-repo\)/s,
  );
  expect((await wary.team.get()).permissionMode).toBe('dontAsk');
  const silent = await run('silent', { a: '' }, ['Go', '--trust-repo']);
  expect((await silent.team.get()).permissionMode).toBe('dontAsk');
});
