import { describe, expect, test } from 'vitest';
import { job } from '../landing/support.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { bash, call, gate, spawn, write } from '../support/model.ts';

const muster = sharedMuster();
const files = { 'a.txt': 'start\n' };

const background = (command) => bash(command, { run_in_background: true });
const waitFor = (task_id, timeout = 600_000) => call('TaskOutput', { task_id, timeout });
const SERVER = 'sleep 600 # npm run dev';
const reminders = (team, agent) => team.heard(agent).split('while these background commands').length - 1;
const parks = (team, agent, on) =>
  team.event('agent.status', (event) => event.agent === agent && event.data.waitingOn === on);

describe('a command that is running when its agent ends a turn', () => {
  test('is stopped after one reminder, and the change lands', async () => {
    const peek = call('TaskOutput', { task_id: 'command-1', block: false });
    const script = [[write('b', 'new'), background(SERVER)], 'Done.', [peek], 'Really done.'];
    const team = await muster.team({ files, scripts: { 'task-1': script } });
    await job(team, 'Serve');
    await team.rests();
    expect(reminders(team, 'task-1')).toBe(1);
    expect(team.heard('task-1')).toContain(`- command-1: ${SERVER}`);
    expect([team.show('b'), (await team.get('/tasks/1')).result]).toEqual(['new', 'Really done.']);
    expect(await team.list('/commands')).toEqual([
      { agent: 'task-1', name: 'command-1', command: SERVER, running: false },
    ]);
  });

  test('goes on while the agent waits for it, which earns it another reminder', async () => {
    const build = background('until test -e go; do sleep 0.05; done; echo built | tee out');
    const team = await muster.team({
      files,
      scripts: {
        'team-lead': [
          [build],
          'Waiting.',
          [waitFor('command-1', 1_000)],
          'Still waiting.',
          [write('go', ''), waitFor('command-1')],
          'Done.',
        ],
      },
    });
    await team.rests();
    expect([reminders(team, 'team-lead'), team.show('out')]).toEqual([2, 'built\n']);
  });

  test("goes on while a lead waits for its team, and is asked about once the team's work is done", async () => {
    const work = gate();
    const team = await muster.team({
      files,
      scripts: {
        'team-lead': [[background(SERVER), spawn({ name: 'ann' })], 'Waiting.'],
        ann: [work.hold([write('b', 'new')]), 'Done.'],
      },
    });
    await parks(team, 'team-lead', 'background');
    expect([reminders(team, 'team-lead'), (await team.list('/commands'))[0].running]).toEqual([0, true]);
    work.open();
    await team.rests();
    expect([reminders(team, 'team-lead'), team.show('b')]).toEqual([1, 'new']);
  });

  test('is asked about too when the team comes to rest without a word to the lead', async () => {
    const start = gate();
    const scripts = { 'team-lead': [start.hold([background(SERVER)]), 'Waiting.'] };
    const team = await muster.team({ files, scripts });
    await team.post('/agents', { name: 'ext', external: true });
    await team.post('/tasks', { subject: 'Elsewhere', owner: 'ext' });
    start.open();
    await parks(team, 'team-lead', 'background');
    await team.patch('/tasks/1', { status: 'deleted' });
    await team.rests();
    expect(reminders(team, 'team-lead')).toBe(1);
  });
});

test('a person sees what an agent waits for, and stops the command', async () => {
  const team = await muster.team({
    files,
    scripts: { 'team-lead': [[write('b', 'new'), background(SERVER), waitFor('command-1')], 'Done.'] },
  });
  await parks(team, 'team-lead', 'output');
  const { stdout } = await muster.cli(['status', team.name]).exited;
  expect(stdout).toContain(`waits for command-1 (${SERVER})`);
  expect(stdout).toContain(`muster stop ${team.name} AGENT --command NAME`);
  expect((await team.request('POST', '/agents/team-lead/commands/command-9/stop')).status).toBe(404);

  const stopped = await muster.cli(['stop', team.name, 'team-lead', '--command', 'command-1']).exited;
  expect(stopped.stdout).toBe('command-1 of team-lead has stopped.\n');
  await team.rests();
  expect([team.results('team-lead', 0)[2].text, team.show('b')]).toEqual([
    expect.stringContaining('was stopped by user'),
    'new',
  ]);
  expect(await team.post('/agents/team-lead/commands/command-1/stop')).toMatchObject({ running: false });
});

test("a subagent's result says which files were merged, in the foreground and by mail", async () => {
  const team = await muster.team({
    files,
    scripts: {
      'team-lead': [[spawn()], [spawn({ resume: 'general-purpose-1' })], [spawn({ run_in_background: true })], 'Done.'],
      'general-purpose-1': [[write('b', ''), bash('rm a.txt')], 'First.', 'Nothing more.'],
      'general-purpose-2': [[write('dir/c', '')], 'Second.'],
    },
  });
  await team.rests();
  expect(team.results('team-lead', 0)[0].text).toContain('were merged into your files: a.txt, b');
  expect(team.results('team-lead', 1)[0].text).not.toContain('merged');
  const { latest } = team.asked('team-lead').find(({ latest }) => latest.includes('Second.'));
  expect(latest).toContain('The changes of general-purpose-2 were merged into your files: dir/c');
});
