import { describe, expect, test } from 'vitest';
import { sharedMuster } from '../support/fixtures.ts';
import { git } from '../support/git.ts';
import { shellHold } from '../support/holds.ts';
import { bash, gate, setTask, spawn, write } from '../support/model.ts';
import { job, leadRuns, mirrorOf, statuses } from './support.ts';

const muster = sharedMuster();
const files = { 'a.txt': 'start\n' };
const NO_BAD_FILE = 'if [ -e bad ]; then echo "found a bad file"; exit 1; fi';

/** Two tasks start from the same head. The second agent makes its first move, and ends its turn once task 1 has landed. */
async function race({ first, second, afterwards, ...fields }) {
  const [one, two] = [gate(), gate()];
  const team = await muster.team({
    files,
    scripts: {
      'task-1': [first, one.hold('Done.')],
      'task-2': [second, two.hold('Done.'), ...afterwards],
    },
    ...fields,
  });
  await job(team, 'First');
  await job(team, 'Second');
  await two.reached;
  one.open();
  await team.event('merge.updated', ({ data }) => data.status === 'landed');
  two.open();
  return team;
}

const unlessBase = (hold) => `if [ -e first ]; then ${hold.command}; fi`;

/** Each of `scripts` finishes a task, in turn, while the verify of a first task is held. */
async function pileUp(scripts) {
  const hold = shellHold(muster.path('hold'));
  const all = [[[write('first', '')], 'Done.'], ...scripts];
  const team = await muster.team({
    files,
    verify: `${unlessBase(hold)}; ${NO_BAD_FILE}`,
    scripts: Object.fromEntries(all.map((script, place) => [`task-${place + 1}`, script])),
  });
  for (let id = 1; id <= all.length; id++) {
    await job(team, `Task ${id}`);
    await (id === 1 ? hold.reached() : team.event('merge.updated', ({ data }) => data.taskId === String(id)));
  }
  return { team, hold };
}
const adds = (name) => [[write(name, name)], 'Done.'];

describe.concurrent('changes that wait together', () => {
  test('land on one run of verify, as one commit each, and one that conflicts with them goes back', async () => {
    const { team, hold } = await pileUp([
      adds('b'),
      adds('c'),
      adds('d'),
      [[write('d', 'mine')], 'Done.', [write('d', 'd')], 'Done.'],
    ]);
    hold.open();
    await team.rests();
    expect(hold.runs()).toBe(2);
    expect(team.subjects()).toEqual(['Start', 'Task 1', 'Task 2', 'Task 3', 'Task 4']);
    const merges = await team.list('/merges');
    expect(merges.map(({ status, verified }) => `${status} ${verified}`)).toEqual([
      ...Array(4).fill('landed true'),
      'conflict false',
    ]);
  });

  test('are halved until the red one is found, and only that one goes back', async () => {
    const { team, hold } = await pileUp([
      adds('b'),
      adds('c'),
      [...adds('bad'), [bash('rm bad')], 'Undone.'],
      adds('e'),
    ]);
    hold.open();
    await team.rests();
    expect(await statuses(team)).toEqual(['landed', 'landed', 'landed', 'failed', 'landed']);
    expect(team.heard('task-4')).toContain('found a bad file');
    expect(team.files()).toEqual(['a.txt', 'b', 'c', 'e', 'first']);
    // The first, all four, the first two, the red one, the last, and the head from nothing.
    expect(hold.runs()).toBe(6);
  });

  test('go on without one whose author is stopped while they are verified', async () => {
    const { team, hold } = await pileUp([adds('b'), adds('c'), adds('d')]);
    const second = shellHold(muster.path('hold'));
    await team.patch('', { verify: unlessBase(second) });
    hold.open();
    await second.reached();
    await team.post('/agents/task-3/stop');
    await team.rests('stalled');
    expect(team.files()).toEqual(['a.txt', 'b', 'd', 'first']);
  });
});

describe('verify', () => {
  test('red output goes back to the author, whose task stays in progress until the fix lands', async () => {
    const fix = gate();
    const team = await muster.team({
      files,
      verify: NO_BAD_FILE,
      scripts: {
        'task-1': [
          [write('bad', 'x'), setTask(1, 'completed')],
          fix.hold([bash('mv bad good'), setTask(1, 'completed')]),
          'Done.',
        ],
      },
    });
    await job(team, 'Add a file');
    await fix.reached;
    expect(team.results('task-1', 0)[1]).toMatchObject({
      isError: true,
      text: expect.stringContaining('found a bad file'),
    });
    expect((await team.get('/tasks/1')).status).toBe('in_progress');
    fix.open();

    const { head, verified } = await team.rests();
    expect(verified).toBe(true);
    expect(await team.list('/merges')).toMatchObject([
      { status: 'failed', commit: null, verified: false, output: expect.stringContaining('found a bad file') },
      { status: 'landed', commit: head, verified: true, taskId: '1', agent: 'task-1' },
    ]);
    expect(team.files()).toEqual(['a.txt', 'good']);
    expect(team.subjects()).toEqual(['Start', 'Add a file']);
  });

  test('two changes that pass alone and fail together never both land', async () => {
    const team = await race({
      verify: 'if [ -e left ] && [ -e right ]; then echo "not both"; exit 1; fi',
      first: [write('left', '')],
      second: [write('right', '')],
      afterwards: [[bash('ls; mv right middle')], 'Done.'],
    });
    await team.rests();
    expect(await statuses(team)).toEqual(['landed', 'failed', 'landed']);
    expect(team.heard('task-2')).toContain('not both');
    expect(team.results('task-2', 2)[0].text).toMatch(/left\nright/);
    expect(team.files()).toEqual(['a.txt', 'left', 'middle']);
  });

  test('a verify that outlasts verifyTimeoutMs stalls the team, and says so', async () => {
    const team = await muster.team({ files, verify: 'sleep 600', verifyTimeoutMs: 50, scripts: leadRuns() });
    const { reason, verified } = await team.rests('stalled');
    expect(reason).toMatch(/verify.*timed out/is);
    expect(verified).toBe(false);
  });

  test('with verifyOn end, changes land unchecked and the failure goes to the lead', async () => {
    const team = await muster.team({
      files,
      verify: NO_BAD_FILE,
      verifyOn: 'end',
      scripts: { 'team-lead': [[write('bad', 'x')], 'Done.', [bash('rm bad')], 'Fixed.'] },
    });
    expect(await team.rests()).toMatchObject({ result: 'Fixed.', verified: true });
    expect(await statuses(team)).toEqual(['landed', 'landed']);
    expect((await team.reaches('team-lead', 2)).latest).toContain('found a bad file');
  });

  test('a red base takes changes until verify first passes, and none that is red after that', async () => {
    const team = await muster.team({
      files: { bad: 'x' },
      verify: NO_BAD_FILE,
      scripts: {
        'task-1': [[write('other', '')], 'Done.'],
        'task-2': [[bash('rm bad')], 'Done.'],
        'task-3': [[write('bad', 'y')], 'Done.', [bash('rm bad')], 'Undone.'],
      },
    });
    await team.post('/pause');
    await job(team, 'Leave it red');
    await job(team, 'Turn it green', { blockedBy: ['1'] });
    await job(team, 'Turn it red', { blockedBy: ['2'] });
    await team.post('/resume');
    await team.rests();
    expect(await team.list('/merges')).toMatchObject([
      { status: 'landed', verified: false },
      { status: 'landed', verified: true },
      { status: 'failed' },
    ]);
    expect(team.files()).toEqual(['other']);
  });

  test('five failed landings fail the task, and its work can be fetched from the shelf', async () => {
    const team = await muster.team({
      files,
      verify: NO_BAD_FILE,
      scripts: { 'task-1': [[write('bad', 'precious')], 'Done.'] },
    });
    await job(team, 'Never passes');
    expect((await team.rests('stalled')).reason).toMatch(/failed to land 5 times.*found a bad file/s);
    expect(await statuses(team)).toEqual(Array(5).fill('failed'));
    expect(team.files()).toEqual(['a.txt']);
    const [shelf] = (await team.get('/report')).shelved;
    expect(shelf).toMatchObject({ taskId: '1', agent: 'task-1' });
    expect(git(mirrorOf(team), 'show', `${shelf.ref}:bad`)).toBe('precious');
  });
});

describe('setup', () => {
  test('runs for the agent and before verify, and neither its files nor those of verify land', async () => {
    const team = await muster.team({
      files,
      setup: 'mkdir -p deps && echo installed > deps/lib && echo touched >> a.txt',
      verify: 'test -e deps/lib && echo report > coverage',
      scripts: leadRuns('cat deps/lib > seen'),
    });
    await team.rests();
    expect(team.files()).toEqual(['a.txt', 'seen']);
    expect([team.show('seen'), team.show('a.txt')]).toEqual(['installed\n', 'start\n']);
  });

  test('one that fails is shown to the agent, and keeps the team from completing', async () => {
    const team = await muster.team({
      files,
      setup: 'echo no $((1+1)) deps; exit 3',
      verify: 'true',
      scripts: leadRuns('ls'),
    });
    expect((await team.rests('stalled')).reason).toMatch(/setup.*no 2 deps/);
    expect((await team.reaches('team-lead', 1)).latest).toContain('no 2 deps');
  });
});

describe('merging', () => {
  test('a conflict goes back with markers, which never land, even in a file that was moved', async () => {
    const team = await race({
      first: [bash('echo one > a.txt')],
      second: [bash('echo two > a.txt')],
      afterwards: [
        [bash('cat a.txt')],
        'Done.',
        [bash('mv a.txt b.txt')],
        'Done.',
        [bash('rm b.txt; echo both > a.txt')],
        'Done.',
      ],
    });
    await team.rests();
    expect(team.results('task-2', 2)[0].text).toMatch(/^<{7} .*\ntwo\n={7}\none\n>{7} /);
    expect((await team.list('/merges')).map(({ status, conflicts }) => [status, ...conflicts])).toEqual([
      ['landed'],
      ['conflict', 'a.txt'],
      ['conflict', 'a.txt'],
      ['conflict', 'b.txt'],
      ['landed'],
    ]);
    expect(team.show('a.txt')).toBe('both\n');
  });

  test('an edit follows a file that another task renamed', async () => {
    const team = await race({ first: [bash('mv a.txt b.txt')], second: [bash('echo more >> a.txt')], afterwards: [] });
    await team.rests();
    expect(team.files()).toEqual(['b.txt']);
    expect(team.show('b.txt')).toBe('start\nmore\n');
  });

  test("a conflict in a binary file goes back too, with the author's version in place", async () => {
    const team = await race({
      first: [bash(String.raw`printf '\0one' > a.bin`)],
      second: [bash(String.raw`printf '\0two' > a.bin`)],
      afterwards: ['Mine is right.'],
    });
    await team.rests();
    expect(await statuses(team)).toEqual(['landed', 'conflict', 'landed']);
    expect(team.show('a.bin')).toBe('\0two');
  });

  test('a task with no change, or with one that the branch has already, makes no commit', async () => {
    const team = await race({ first: [write('b', 'same')], second: [write('b', 'same')], afterwards: [] });
    await team.rests();
    muster.model.script(team.name, { 'task-3': [[bash('touch c; git add c'), bash('rm c')], 'Nothing.'] });
    await job(team, 'Third');
    await team.rests();
    expect((await team.list('/merges')).map(({ commit }) => commit)).toEqual([expect.any(String), null]);
    expect(team.subjects()).toEqual(['Start', 'First']);
  });

  test('a dependant starts from the landed work', async () => {
    const team = await muster.team({
      files,
      scripts: {
        'task-1': [[write('b', 'landed')], 'Done.'],
        'task-2': [[bash('cp b c; git log --format=%s')], 'Done.'],
      },
    });
    await job(team, 'Make b');
    await job(team, 'Copy b', { blockedBy: ['1'] });
    await team.rests();
    expect(team.results('task-2', 0)[0].text).toMatch(/^Make b\nStart/);
    expect(team.show('c')).toBe('landed');
  });

  test("one agent's add in one task and delete in the next both land, and its failed task's changes do not", async () => {
    const task = (id, command, status) => [setTask(id, 'in_progress'), bash(command), setTask(id, status)];
    const team = await muster.team({
      files,
      scripts: {
        solo: [task(1, 'touch b', 'completed'), task(2, 'touch junk', 'failed'), task(3, 'rm b', 'completed'), 'Done.'],
      },
    });
    for (const subject of ['Add', 'Give up', 'Delete']) await team.post('/tasks', { subject });
    await team.post('/agents', { name: 'solo', prompt: 'Do them all.' });
    await team.rests('stalled');
    expect(team.subjects()).toEqual(['Start', 'Add', 'Delete']);
    expect(team.files()).toEqual(['a.txt']);
    expect((await team.get('/report')).shelved).toMatchObject([{ taskId: '2' }]);
  });

  test("a commit carries the user's identity, and names the task and the agent", async () => {
    const repo = muster.repo();
    git(repo, 'config', 'user.name', 'Zoë "Z" User');
    git(repo, 'config', 'user.email', 'user@example.com');
    const team = await muster.team({ repo, scripts: { 'task-1': [[write('b', '')], 'It was missing.'] } });
    await job(team, 'Add b $(now)');
    await team.rests();
    expect(git(repo, 'log', '-1', '--format=%an <%ae>%n%cn%n%B', team.branch).trimEnd().split('\n')).toEqual([
      'Zoë "Z" User <user@example.com>',
      'Zoë "Z" User',
      'Add b $(now)',
      '',
      `Muster-Team: ${team.name}`,
      'Muster-Task: 1',
      'Muster-Agent: task-1',
    ]);
  });
});

describe('subagents', () => {
  test("their changes merge into the parent's files, and one that conflicts is kept at a ref", async () => {
    const second = gate();
    const team = await muster.team({
      files: { ...files, '.gitignore': '*.log\n' },
      scripts: {
        'team-lead': [
          [write('own', ''), spawn(), spawn()],
          ({ results }) => [bash(`cat a.txt; git show ${/refs\/shelved\/[\w-]+/.exec(results[2].text)[0]}:a.txt`)],
          'Done.',
        ],
        'general-purpose-1': [[bash('echo one > a.txt; touch kept.log; git add -f kept.log')], 'Done.'],
        'general-purpose-2': [[bash('echo two > a.txt; touch extra')], second.hold('Done.')],
      },
    });
    await team.event('agent.status', ({ agent, data }) => agent === 'general-purpose-1' && data.status === 'completed');
    second.open();
    await team.rests();
    expect(team.results('team-lead', 0)[2].text).toMatch(/conflict.*a\.txt/);
    expect(team.results('team-lead', 1)[0].text).toMatch(/^one\ntwo/);
    expect(team.files()).toEqual(['.gitignore', 'a.txt', 'kept.log', 'own']);
    expect(team.subjects()).toHaveLength(2);
  });
});
