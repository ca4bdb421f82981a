// Workflows, side worktrees and findings, through one daemon.
import { describe, expect, test } from 'vitest';
import { useMuster } from '../support/fixtures.ts';
import { git } from '../support/git.ts';
import { bash, call, gate, mail, never, setTask, spawn, write } from '../support/model.ts';

const muster = useMuster({ env: { MUSTER_LEASE_MS: '3000' } });

const files = { 'README.md': 'A project\n' };
const workflow = (script, args) => call('Workflow', { script, args });
const read = (file_path) => call('Read', { file_path });
const enter = (name) => call('EnterWorktree', { name });
const exit = (action, rest) => call('ExitWorktree', { action, ...rest });
const failure = { status: 400, type: 'invalid_request_error', message: 'No such luck' };
const refused = (text) => ({ isError: true, text: expect.stringContaining(text) });
const reaches = (team, name, status) =>
  team.event('agent.status', ({ agent, data }) => agent === name && data.status === status);

describe('a workflow', () => {
  test('passes answers and files from stage to stage, and costs its caller no turns', async () => {
    const script = `export const meta = { name: 'notes', description: 'Write notes', phases: [{ title: 'Write' }, 'Check'] };
      phase('Write');
      const schema = { type: 'object', required: ['file'] };
      const results = await pipeline(args,
        (name) => agent('Write ' + name, { label: name, schema, model: 'haiku' }),
        ({ file }) => agent('Check ' + file, { agentType: 'Explore', phase: 'Check' }));
      log('checked', results.length);
      return results;`;
    const team = await muster.team({
      files,
      scripts: {
        'team-lead': [
          [write('lead.txt', 'from the lead'), workflow('const = 1'), workflow('agent("Go", { modle: 1 })')],
          [workflow(script, ['a', 'b'])],
          'Waiting.',
          [read('a.txt')],
          'Done.',
        ],
        'general-purpose-1': [
          [read('lead.txt'), write('a.txt', 'note a'), mail('workflow-1', 'Hello')],
          'Not JSON',
          '{"file":"a.txt"}',
        ],
        'general-purpose-2': [failure],
        'explore-1': [[read('a.txt')], ({ results }) => results[0].text.replace(/.*\t/, '')],
      },
    });

    await team.rests();
    expect(team.results('team-lead', 0).slice(1)).toMatchObject([refused('SyntaxError'), refused('modle')]);
    expect(team.results('general-purpose-1', 0)).toMatchObject([
      { text: expect.stringContaining('from the lead') },
      { isError: false },
      refused('is a script'),
    ]);
    expect(team.asked('general-purpose-1')[0].body.model).toContain('haiku');
    expect(team.heard('explore-1')).toContain('Check a.txt');
    expect(team.files()).toEqual(['README.md', 'a.txt', 'lead.txt']);
    expect(team.asked('team-lead')).toHaveLength(5);
    expect(team.results('team-lead', 3)[0].text).toContain('note a');
    expect(await team.list('/messages')).toMatchObject([
      {
        from: 'workflow-1',
        to: 'team-lead',
        content: expect.stringMatching(/^\["note a",null\].*general-purpose-2 \(b\): It failed.*No such luck/s),
      },
    ]);
    expect(await team.list('/workflows')).toMatchObject([
      {
        name: 'workflow-1',
        title: 'notes',
        description: 'Write notes',
        parent: 'team-lead',
        status: 'completed',
        phases: ['Write', 'Check'],
        logs: ['checked 2'],
        structuredOutput: ['note a', null],
        calls: [
          { agent: 'general-purpose-1', label: 'a', phase: 'Write', status: 'completed', error: null },
          { agent: 'general-purpose-2', label: 'b', phase: 'Write', status: 'failed' },
          { agent: 'explore-1', phase: 'Check', status: 'completed' },
        ],
      },
    ]);
    const events = (await team.list('/events')).filter(({ type }) => type.startsWith('workflow.'));
    expect(events.map(({ data }) => data)).toMatchObject([
      { title: 'notes' },
      { phase: 'Write' },
      { text: 'checked 2' },
    ]);

    muster.model.script(team.name, { 'explore-1': ['Again.'], 'team-lead': ['Seen.'] });
    await team.post('/messages', { to: 'explore-1', content: 'Once more.' });
    await team.rests();
    expect((await team.list('/messages')).at(-1)).toMatchObject({ from: 'explore-1', to: 'team-lead' });
  });

  test("obeys its caller's rules, and reports refusals, conflicts and its own failure", async () => {
    const team = await muster.team({
      files,
      disallowedTools: ['Agent(Plan)', 'Write(secret.txt)'],
      askTools: ['Agent(Explore)'],
      scripts: {
        'team-lead': [
          [
            workflow(`const answers = await parallel(['Plan', 'nobody', 'Explore', undefined, undefined].map((agentType) => () => agent('Go', { agentType })));
              throw new Error('Got ' + answers.filter(Boolean).length)`),
            call('TaskOutput', { task_id: 'workflow-1', timeout: 100_000 }),
          ],
          ({ results }) => [bash(`git show ${/refs\/shelved\/[\w-]+/.exec(results[1].text)}:same.txt`)],
          'Done.',
        ],
        'explore-1': ['Seen.'],
        'general-purpose-*': [({ agent }) => [write('same.txt', agent), write('secret.txt', 'x')], 'Written.'],
      },
    });

    const { data: approval } = await team.event('approval.requested');
    expect(approval).toMatchObject({ agent: 'workflow-1', request: { input: { subagent_type: 'Explore' } } });
    await team.post(`/approvals/${approval.id}`, { approve: true });
    await team.rests();
    expect(team.results('general-purpose-1', 0)[1]).toMatchObject(refused('denies'));
    const output = team.results('team-lead', 0)[1];
    expect(output.isError).toBe(true);
    expect(output.text).toMatch(/Got 2 \(line 2\).*call 1: .*Agent\(Plan\).*call 2: .*nobody.*conflict.*same\.txt/s);
    expect(team.results('team-lead', 1)[0].text).toMatch(/^general-purpose-\d/);
    expect(team.files()).toEqual(['README.md']);
    expect((await team.get('/report')).shelved.map(({ agent }) => agent)).toContain('workflow-1');
  });

  test('runs from a file that its caller may read, and has no conversation to compact', async () => {
    const inputs = [
      { name: 'double', args: { n: 21 } },
      { script: 'return 1', title: 'Inline' },
      ...[{ scriptPath: 'private.js' }, { scriptPath: '../outside.js' }, { name: 'missing' }, {}],
    ];
    const team = await muster.team({
      files: {
        '.claude/workflows/double.js': '\uFEFFconst { n } = args;\r\nreturn 2 * n;\r\n',
        'private.js': 'return 0',
      },
      disallowedTools: ['Read(private.js)'],
      scripts: { 'team-lead': [inputs.map((input) => call('Workflow', input)), 'Done.'] },
    });

    await team.rests();
    expect(await team.list('/workflows')).toMatchObject([
      { description: 'double', structuredOutput: 42 },
      { description: 'Inline', structuredOutput: 1 },
    ]);
    const causes = ['Read(private.js)', 'outside', 'missing.js does not exist', 'Give script'];
    expect(team.results('team-lead', 0).slice(2)).toMatchObject(causes.map(refused));
    expect((await team.request('POST', '/agents/workflow-1/compact', {})).body.code).toBe('wrong_recipient');
  });

  test('is held by a pause, and ends with TaskStop or with its caller', async () => {
    const [first, lead] = [gate(), gate()];
    const team = await muster.team({
      scripts: {
        'team-lead': [
          [workflow('await agent("One"); await agent("Two")')],
          lead.hold([call('TaskStop', { task_id: 'workflow-1' }), workflow('await agent("Three")')]),
          'Waiting.',
        ],
        'general-purpose-1': [first.hold('One.')],
        'general-purpose-*': [never],
      },
    });

    await Promise.all([first.reached, lead.reached]);
    await team.post('/pause');
    first.open();
    await reaches(team, 'general-purpose-1', 'queued');
    expect((await team.list('/workflows'))[0].calls).toHaveLength(1);
    await team.post('/resume');
    await team.reaches('general-purpose-2', 0);
    lead.open();
    await Promise.all([team.reaches('general-purpose-3', 0), reaches(team, 'team-lead', 'waiting')]);
    expect((await team.get()).status).toBe('running');
    await team.post('/agents/team-lead/stop');
    expect(await team.list('/workflows')).toMatchObject([
      { status: 'stopped', calls: [{ status: 'completed' }, { status: 'stopped' }] },
      { status: 'stopped', calls: [{ status: 'stopped' }] },
    ]);
  });
});

describe('a side worktree', () => {
  test('is merged, kept or dropped, and only what was merged lands', async () => {
    const team = await muster.team({
      files,
      scripts: {
        'team-lead': [
          [write('own.txt', 'own'), exit('keep'), enter('a'), enter('b'), write('merged.txt', 'm'), exit('merge')],
          [enter('b'), bash('rm own.txt; echo d >dropped.txt; git add -A; git commit -qm Try'), exit('remove')],
          [exit('remove', { discard_changes: true }), enter('c'), write('kept.txt', 'k'), exit('keep')],
          ({ results }) => [
            bash(`git show ${/refs\/[\w/-]+/.exec(results[3].text)}:kept.txt; git log --format=%s; ls`),
          ],
          [bash('sleep 100', { run_in_background: true }), enter('d'), call('TaskStop', { task_id: 'command-1' })],
          'Done.',
        ],
      },
    });

    await team.rests();
    const [, outside, , nested] = team.results('team-lead', 0);
    expect([outside, nested]).toMatchObject([refused('not in a side worktree'), refused('ExitWorktree first')]);
    expect(team.results('team-lead', 1)[2]).toMatchObject(refused('has changes'));
    expect(team.results('team-lead', 3)[0].text.trim().split('\n').sort()).toEqual([
      'README.md',
      'kStart',
      'merged.txt',
      'own.txt',
    ]);
    expect(team.results('team-lead', 4)[1]).toMatchObject(refused('command-1'));
    expect(team.files()).toEqual(['README.md', 'merged.txt', 'own.txt']);
    const { shelved } = await team.get('/report');
    expect(shelved.map(({ reason }) => reason).sort()).toEqual([
      'The side worktree b was dropped.',
      'The side worktree c was kept.',
    ]);
    const clone = muster.repo();
    const { ref } = shelved.find(({ reason }) => reason.includes('dropped'));
    fetchRef(clone, team, ref);
    expect(git(clone, 'show', 'FETCH_HEAD:dropped.txt').trim()).toBe('d');
  });

  test('does not land when a turn, a task or its agent ends in it, and both sides stay under refs', async () => {
    const experiment = (name) => [write(`${name}.txt`, name), enter(), bash(`mv ${name}.txt ${name}-tried.txt`)];
    const team = await muster.team({
      files,
      scripts: {
        'team-lead': [
          [spawn(), call('TaskCreate', { subject: 'Give up' }), setTask(1, 'in_progress')],
          [...experiment('lead'), setTask(1, 'deleted'), exit('drop')],
          [call('TaskCreate', { subject: 'Forget to leave', agentType: 'general-purpose' })],
          'Done.',
        ],
        'general-purpose-1': [experiment('failed'), failure],
        'task-2': [[...experiment('own'), setTask(2, 'completed')], 'Done.'],
      },
    });

    await team.rests();
    expect(team.results('task-2', 0)[3]).toMatchObject(refused('ExitWorktree first'));
    expect(team.asked('task-2')).toHaveLength(3);
    expect(team.heard('task-2')).toContain('the only reminder');
    expect(team.files()).toEqual(['README.md', 'own.txt']);
    const clone = muster.repo();
    const kept = (await team.get('/report')).shelved.map(({ ref }) => {
      fetchRef(clone, team, ref);
      return git(clone, 'ls-tree', '--name-only', 'FETCH_HEAD').replace('README.md', '').trim();
    });
    expect(kept.sort()).toEqual(['failed-tried.txt', 'failed.txt', 'lead-tried.txt', 'lead.txt', 'own-tried.txt']);
  });
});

test('plan mode allows no side worktree, and holds for the agents of a workflow', async () => {
  const team = await muster.team({
    scripts: {
      'team-lead': [[call('EnterPlanMode'), enter(), workflow('agent("Write"); await new Promise(() => {})')], 'Done.'],
      'general-purpose-1': [[write('a.txt', 'a')], 'Refused.'],
    },
  });

  await team.rests();
  expect(team.results('team-lead', 0)[1]).toMatchObject(refused('plan mode'));
  expect(team.results('general-purpose-1', 0)).toMatchObject([refused('plan mode')]);
  expect(team.heard('team-lead')).toContain('a promise that nothing will settle');
});

function fetchRef(clone, team, ref) {
  const url = Object.assign(new URL(`/git/${team.name}`, muster.url), {
    username: 'x',
    password: muster.env.MUSTER_TOKEN,
  });
  return git(clone, 'fetch', '--quiet', url.href, ref);
}

test("a read-only agent's findings show in the API and the report, as text", async () => {
  const found = { file: 'a`.ts', line: 3, summary: '<img src=x>\n# [Click](x)', failure_scenario: '**All** @everyone' };
  const report = (...findings) => call('ReportFindings', { level: 'high', findings });
  const team = await muster.team({
    scripts: {
      'team-lead': [[spawn({ subagent_type: 'Explore' }), report()], 'Done.'],
      'explore-1': [
        [report(found, found), report({ ...found, severity: 'important' }), report(...Array(33).fill(found)), enter()],
        'Reviewed.',
      ],
    },
  });

  await team.rests();
  expect(team.results('explore-1', 0).slice(2)).toMatchObject([refused('32'), refused('no tool named EnterWorktree')]);
  const findings = await team.list('/findings');
  expect(findings).toMatchObject([
    { agent: 'explore-1', file: 'a`.ts', line: 3, summary: found.summary, severity: 'important', level: 'high' },
  ]);
  const events = (await team.list('/events')).filter(({ type }) => type === 'findings.reported');
  expect(events.map(({ data }) => data.findings.length)).toEqual([2, 1, 0]);
  const { markdown, ...facts } = await team.get('/report');
  expect(facts.findings).toEqual(findings);
  expect(markdown).toContain(
    '- `` a`.ts:3 `` (important, by explore-1): \\<img src=x\\> # \\[Click\\](x)\n  - How it fails: \\*\\*All\\*\\* `@everyone`\n',
  );
});

test('after a crash a workflow goes on in its recorded order with no agent started twice, and a side worktree is still open', async () => {
  const [slow, last, inside] = [gate(), gate(), gate()];
  const script = `let place = 0;
    log('begun');
    return pipeline(['slow', 'quick'], (name) => agent(name), (answer) => agent(answer + ' came ' + ++place, { agentType: 'Explore' }))`;
  const echo = ({ latest }) => latest.split('\n').at(-1);
  const team = await muster.team({
    files,
    scripts: {
      'team-lead': [[workflow(script)], 'Waiting.', 'Done.'],
      'general-purpose-1': [slow.hold('Slow')],
      'general-purpose-2': [[write('quick.txt', 'q')], 'Quick'],
      'explore-1': [echo],
      'explore-2': [last.hold(echo)],
    },
  });
  const other = await muster.team({
    files,
    scripts: {
      'team-lead': [
        [write('own.txt', 'o'), enter(), write('try.txt', 't')],
        inside.hold([read('try.txt'), exit('drop')]),
        'Done.',
      ],
    },
  });

  await reaches(team, 'explore-1', 'completed');
  slow.open();
  await Promise.all([last.reached, inside.reached]);
  await muster.worker.kill();
  last.open();
  inside.open();
  await (muster.isCluster ? muster.startWorker() : muster.serve());

  await team.rests();
  expect(await team.list('/workflows')).toMatchObject([
    { structuredOutput: ['Slow came 2', 'Quick came 1'], logs: ['begun'], calls: { length: 4 } },
  ]);
  const asked = ['general-purpose-1', 'general-purpose-2', 'explore-1'].map((name) => team.asked(name).length);
  expect(asked).toEqual([1, 2, 1]);
  expect(team.files()).toEqual(['README.md', 'quick.txt']);
  await other.rests();
  expect(other.results('team-lead', 1)).toMatchObject([{ isError: false }, { isError: false }]);
  expect(other.files()).toEqual(['README.md', 'own.txt']);
});
