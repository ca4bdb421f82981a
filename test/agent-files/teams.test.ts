import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sharedMuster } from '../support/fixtures.ts';
import { writeFiles } from '../support/git.ts';
import { bash, call, mail, setTask, spawn, write } from '../support/model.ts';

const muster = sharedMuster();

const agentFile = (name, fields = '', body = `Act as ${name}.`) =>
  `---\nname: ${name}\ndescription: Use it for: ${name} work.\n${fields}\n---\n${body}\n`;
const project = (types) =>
  Object.fromEntries(
    Object.entries(types).map(([name, fields]) => [`.claude/agents/${name}.md`, agentFile(name, fields)]),
  );
const toolsOf = (team, agent) => team.asked(agent)[0].body.tools.map(({ name }) => name);
const failures = (results) => results.map(({ isError }) => isError);

test("a file sets a subagent's prompt, tools, model, effort, turns and mode, and only first turns list it", async () => {
  const team = await muster.team({
    permissionMode: 'acceptEdits',
    files: project({
      reviewer: 'tools: Read, Grep\nmodel: claude-sonnet-4-6\neffort: xhigh\nmaxTurns: 2\npermissionMode: dontAsk',
      Explore: 'tools: Glob\nmodel: claude-haiku-4-5\neffort: low\npermissionMode: bypassPermissions',
    }),
    scripts: {
      'team-lead': [[spawn({ subagent_type: 'Reviewer' }), spawn({ subagent_type: 'Explore' })], 'Done.'],
      'reviewer-1': [[write('a.txt', 'a')]],
      'explore-1': ['Nothing.'],
    },
  });

  await team.rests();
  const [{ body, heard }] = team.asked('reviewer-1');
  expect(body).toMatchObject({ model: 'claude-sonnet-4-6', output_config: { effort: 'high' } });
  expect(body.system[0].text).toMatch(/^Act as reviewer\./);
  expect(toolsOf(team, 'reviewer-1')).toEqual(['Read', 'Grep']);
  expect(failures(team.results('reviewer-1', 0))).toEqual([true]);
  expect(await team.get('/agents/reviewer-1')).toMatchObject({
    errorCode: 'max_turns',
    turns: 2,
    permissionMode: 'dontAsk',
  });
  expect(toolsOf(team, 'explore-1')).toEqual(['Glob']);
  expect(team.asked('explore-1')[0].body).not.toHaveProperty('output_config');
  expect(await team.get('/agents/explore-1')).toMatchObject({ permissionMode: 'acceptEdits' });

  const [lead] = team.asked('team-lead');
  expect(lead.heard).toContain('- reviewer: Use it for: reviewer work.');
  expect(JSON.stringify([lead.body.system, lead.body.tools]) + heard).not.toContain('reviewer work');
});

test("a file's rules bind the agent, its subagents and its tasks' workers", async () => {
  const attempts = [
    bash('touch a'),
    bash('git tag x'),
    call('Edit', { file_path: 'b', old_string: '1', new_string: '2' }),
  ];
  const helper = [({ agent }) => [...attempts, bash('git branch y'), write(`${agent}.txt`, 'x')], 'Done.'];
  const team = await muster.team({
    leadType: 'boss',
    files: {
      b: '1',
      ...project({
        boss: 'tools: Write, Bash(git:*), Task(general-purpose), TodoWrite\ndisallowedTools: Bash(git tag:*)',
      }),
    },
    scripts: {
      'team-lead': [
        [
          ...attempts,
          spawn({ subagent_type: 'Plan' }),
          spawn(),
          call('TaskCreate', { subject: 'Work', description: 'Work.', agentType: 'general-purpose' }),
          call('TaskCreate', { subject: 'Plan', description: 'Plan.', agentType: 'Plan' }),
        ],
        'Done.',
      ],
      'general-purpose-1': helper,
      'task-1': helper,
    },
  });

  await team.rests();
  expect(failures(team.results('team-lead', 0))).toEqual([true, true, true, true, false, false, true]);
  for (const agent of ['general-purpose-1', 'task-1']) {
    expect(team.results(agent, 0).map(({ text }) => text.includes('agent file'))).toEqual([
      true,
      true,
      true,
      false,
      false,
    ]);
  }
  expect(team.files()).toEqual(['.claude/agents/boss.md', 'b', 'general-purpose-1.txt', 'task-1.txt']);
});

test('teammates and workers can mail and finish their tasks, whatever their files say', async () => {
  const team = await muster.team({
    files: project({ scribe: 'tools: Write\ndisallowedTools: SendMessage, TodoWrite', reader: 'tools: Read' }),
    scripts: {
      ann: [
        [setTask(1, 'in_progress'), write('a.txt', 'a'), mail('user', 'Written.'), setTask(1, 'completed')],
        'Done.',
      ],
      'task-2': [[mail('user', 'Read.')], 'It says a.'],
    },
  });
  await team.post('/agents', { name: 'ann', type: 'scribe' });
  await team.post('/tasks', { subject: 'Write', owner: 'ann' });
  await team.post('/tasks', { subject: 'Read', agentType: 'reader', blockedBy: ['1'] });

  await team.rests();
  expect(team.show('a.txt')).toBe('a');
  expect(toolsOf(team, 'task-2')).toEqual(['Read', 'SendMessage']);
  expect((await team.list('/messages')).map(({ content }) => content)).toEqual(
    expect.arrayContaining(['Written.', 'Read.']),
  );
});

test.each([
  ['default', 'plan'],
  ['plan', 'default'],
])("in a %s team, a %s file's agent gains no mode by a plan, and no turns", async (teamMode, fileMode) => {
  const team = await muster.team({
    permissionMode: teamMode,
    maxTurns: 2,
    files: project({ planner: `tools: Write\npermissionMode: ${fileMode}\nmaxTurns: 50` }),
    scripts: { ann: [[call('ExitPlanMode', { plan: 'Write it.' })], [call('TaskList')]] },
  });
  const made = await team.post('/agents', { name: 'ann', type: 'planner', prompt: 'Plan.' });
  expect(made.permissionMode).toBe('plan');
  await team.rests('waiting');
  const [plan] = await team.list('/approvals');
  await team.post(`/approvals/${plan.id}`, { approve: true });
  expect(await team.get('/agents/ann?wait=100')).toMatchObject({
    permissionMode: 'default',
    errorCode: 'max_turns',
    turns: 2,
  });
});

test('project types follow the head, personal ones are copied once, and what has started keeps its own', async () => {
  const personal = join(muster.env.HOME, '.claude/agents');
  writeFiles(personal, { 'mine.md': agentFile('mine', 'tools: Read'), 'old.md': agentFile('old', 'tools: Bash') });
  const team = await muster.team({
    files: { ...project({ old: 'tools: Read', gone: 'tools: Grep' }), '.claude/agents/bad.md': 'No front matter.' },
    scripts: {
      editor: [
        [write('.claude/agents/old.md', agentFile('old', 'tools: Glob', 'Be new.')), bash('rm .claude/agents/gone.md')],
        'Done.',
      ],
      early: ['Here.'],
      late: ['Here.'],
      'task-2': ['Here.'],
    },
  });
  writeFiles(personal, { 'mine.md': agentFile('mine', 'tools: Bash') });
  const custom = async () =>
    (await team.list('/agent-types'))
      .filter(({ source }) => source !== 'built-in')
      .map(({ name, source, tools }) => `${name} ${source} ${tools}`);
  expect(await custom()).toEqual(['gone project Grep', 'mine personal Read', 'old project Read']);
  const cause = { file: '.claude/agents/bad.md', message: expect.stringContaining('front matter') };
  expect((await team.get('/agent-types')).warnings).toEqual([cause]);
  expect((await team.get()).warnings).toEqual([{ source: cause.file, message: cause.message }]);
  expect(await team.request('POST', '/agents', { type: 'bad' })).toMatchObject({
    status: 400,
    body: { detail: cause.message },
  });

  await team.post('/agents', { name: 'early', type: 'old' });
  await team.post('/tasks', { subject: 'Wait', owner: 'user' });
  await team.post('/tasks', { subject: 'Search', agentType: 'gone', blockedBy: ['1'] });
  await team.post('/agents', { name: 'editor', prompt: 'Change the types.' });
  await team.rests('waiting');
  expect(await custom()).toEqual(['mine personal Read', 'old project Glob']);

  await team.post('/agents', { name: 'late', type: 'old', prompt: 'Hello.' });
  await team.post('/messages', { to: 'early', content: 'Hello.' });
  await team.patch('/tasks/1', { status: 'completed' });
  await team.rests();
  const firstLines = ['early', 'late', 'task-2'].map(
    (agent) => team.asked(agent)[0].body.system[0].text.split('\n')[0],
  );
  expect(firstLines).toEqual(['Act as old.', 'Be new.', 'Act as gone.']);
});

test('run --agent makes a type the lead, and an unknown one is wrong usage', async () => {
  const repo = muster.repo(project({ boss: 'tools: Read' }));
  muster.model.script('by-cli', { 'team-lead': [({ body }) => body.system[0].text.split('\n')[0]] });
  const run = (type, name) =>
    muster.cli(['run', '-p', 'Go.', '--repo', repo, '--name', name, '--agent', type], {
      env: { MUSTER_URL: muster.url },
    }).exited;
  const [known, unknown] = await Promise.all([run('boss', 'by-cli'), run('bos', 'mistyped')]);
  expect(known).toMatchObject({ code: 0, stdout: 'Act as boss.\n' });
  expect(unknown).toMatchObject({ code: 2, stderr: expect.stringMatching(/no agent type "bos".*boss/) });
});
