import { describe, expect, test } from 'vitest';
import { BOX } from '../../web/charts/graph-layout.ts';
import { job } from '../landing/support.ts';
import { CHROMIUM } from '../support/browser.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { FATAL, hire, problem, start } from '../support/members.ts';
import { bash, gate, never, setTask, write } from '../support/model.ts';
import { mint } from '../support/tokens.ts';
import { edgesThroughBoxes, pointsOn } from './geometry.ts';
import { useDashboard } from './support.ts';

const muster = sharedMuster();
const files = { a: 'start\n' };

describe.concurrent('through the API', () => {
  test('a plain retry that no member could take goes to a new agent, with its note', async () => {
    const team = await muster.team({ scripts: { ann: [[setTask(1, 'in_progress')], FATAL], 'task-1': ['Done.'] } });
    await team.post('/tasks', { subject: 'Paint', description: 'The door.' });
    await start(team, 'ann');
    await team.rests('stalled');
    for (const body of [{ agentType: 'nothing' }, { agentType: 'Explore', owner: 'user' }, { note: ' ' }])
      expect(await team.request('PATCH', '/tasks/1', body)).toMatchObject({ status: 400 });
    expect(await team.request('PATCH', '/tasks/1', { note: 'x'.repeat(1_000_000) })).toMatchObject(
      problem(413, 'too_large'),
    );
    await team.patch('/tasks/1', { status: 'pending', note: 'In blue.' });
    await team.rests();
    expect(team.heard('task-1')).toContain('The door.\n\nNote: In blue.');
  });

  test('a task in progress starts again for another type, and not for the one that it has', async () => {
    const team = await muster.team({ scripts: { 'task-1': [never], 'task-1-2': ['Found.'] } });
    await job(team, 'Look');
    await team.reaches('task-1', 0);
    expect(await team.patch('/tasks/1', { agentType: 'general-purpose' })).toMatchObject({ owner: 'task-1' });
    await team.patch('/tasks/1', { agentType: 'explore' });
    await team.rests();
    expect(await team.get('/tasks/1')).toMatchObject({ agentType: 'Explore', owner: 'task-1-2', result: 'Found.' });
    expect((await team.get('/agents/task-1')).status).toBe('stopped');
  });
});

describe.skipIf(!CHROMIUM)('the board in Chromium', () => {
  const ui = useDashboard(muster);
  const { confirm } = ui;
  const detail = () => ui.page.locator('.task-detail');
  const offered = () => detail().getByRole('button').allTextContents();
  const fill = (label, text) => ui.dialog().getByLabel(label).fill(text);
  const choose = (label) => ui.dialog().getByLabel('Who does it').selectOption({ label });
  const openTask = (id) => ui.page.locator(`.card[href$="/tasks/${id}"]`).click();
  async function fromCard(id, act) {
    await ui.press(`Actions for #${id}`);
    await ui.press(act, ui.page.locator(':popover-open'));
  }

  test('a task is added, reworded, retried, answered, traced, reverted and run again', async () => {
    const working = gate();
    const team = await muster.team({
      files,
      verify: 'test ! -e bad || { echo the paint ran; exit 1; }',
      scripts: {
        'task-1': [working.hold([write('bad', 'x')]), 'Done.', FATAL],
        'task-1-2': [[setTask(1, 'failed', { result: 'Which colour?' })], 'Stuck.', [bash('mv bad door')], 'Painted.'],
        'task-1-3': [[write('door', 'again')], 'Again.'],
        'task-2': ['Dry.'],
      },
    });
    await ui.visit(team, '/tasks');
    await ui.press('Add task');
    await fill('Subject', 'Paint');
    await confirm('Add task');
    await working.reached;
    await ui.press('Add task');
    await fill('Subject', 'Inspect');
    await choose('New Explore agent');
    await ui.dialog().getByLabel('#1 Paint').check();
    await confirm('Add task');
    expect(await team.get('/tasks/2')).toMatchObject({ agentType: 'Explore', blockedBy: ['1'], status: 'pending' });

    await fromCard(1, 'Edit');
    expect(await ui.dialog().getByRole('checkbox').count(), 'no blocker that makes a cycle').toBe(0);
    await fill('Description', 'Only the door.');
    await confirm('Save task');
    working.open();
    await team.rests('stalled');
    expect(team.heard('task-1')).toMatch(/has been reworded.*Only the door\./s);

    await ui.press('Retry', ui.region('Tasks that hold the team up'));
    await fill('Note', 'Use thin coats.');
    await confirm('Retry task');
    await team.event('agent.status', ({ agent, data }) => agent === 'task-1-2' && data.status === 'completed');
    expect(team.heard('task-1-2')).toContain('Note: Use thin coats.');
    await openTask(1);
    await ui.sees('Which colour?', detail());
    expect(await offered()).toEqual(['Answer', 'Retry', 'Mark done', 'Edit', 'Delete']);
    const merges = ui.region('Its merges');
    await ui.sees('the paint ran', merges);
    await ui.press('Answer', detail());
    await fill('Your answer', 'Blue.');
    await confirm('Send answer');
    await team.rests();

    await ui.sees('Painted.', detail());
    expect(await merges.locator('summary .badge').allTextContents()).toEqual(['landed', 'failed, mended']);
    const tries = ui.region('Its agents').locator('.task-try');
    expect(await tries.locator('.member').allTextContents()).toEqual(['task-1-2', 'task-1-2', 'task-1']);
    await ui.sees('A scripted failure', tries.last());
    const firstStep = tries.first().getByText(/^First step: \d+$/);
    const step = Number((await firstStep.textContent()).split(' ').at(-1));
    expect(await firstStep.getAttribute('href')).toBe(`/teams/${team.name}/agents/task-1-2#step-${step}`);
    const turns = await team.list('/agents/task-1-2/transcript');
    expect(JSON.stringify(turns.find(({ steps }) => steps.includes(step)))).toContain('mv bad door');
    expect(await detail().getByText('See its diff').getAttribute('href')).toMatch(/\/diff\/1$/);

    await ui.press('Revert', detail());
    await ui.sees('is not reverted: #2', ui.dialog());
    await confirm('Revert task');
    await detail().getByText('reverted', { exact: true }).waitFor();
    await ui.sees('Revert "', merges);
    await team.rests();
    expect([team.files(), await offered()]).toEqual([['a'], ['Run again', 'Edit', 'Delete']]);
    await ui.press('Run again', detail());
    await confirm('Run task again');
    await team.rests();
    expect(await team.get('/tasks/1')).toMatchObject({ result: 'Again.', reverted: false });
  });

  test('tasks change hands, wait, and go, by those who may and while the team lives', async () => {
    const team = await muster.team({ scripts: { '*': [never] } });
    await hire(team, 'ann', { external: true });
    await job(team, 'Sand');
    await team.post('/tasks', { subject: 'Buy paint', owner: 'user' });
    await job(team, 'Varnish');
    await team.post('/tasks', { subject: 'Tidy up', owner: 'ann' });
    await ui.visit(team, '/tasks');

    await fromCard(1, 'Reassign');
    await choose('ann');
    await confirm('Reassign task');
    expect(await team.get('/tasks/1')).toMatchObject({ status: 'pending', owner: 'ann', agentType: null });
    expect((await team.get('/agents/task-1')).status).toBe('stopped');

    await fromCard(3, 'Edit');
    await ui.dialog().getByLabel('#1 Sand').check();
    await ui.dialog().getByLabel('#2 Buy paint').check();
    await confirm('Save task');
    expect(await team.get('/tasks/3')).toMatchObject({ status: 'pending', owner: null, blockedBy: ['1', '2'] });
    await fromCard(2, 'Mark done');
    await fill('Result', 'Two tins.');
    await confirm('Mark task done');
    expect(await team.get('/tasks/2')).toMatchObject({ status: 'completed', result: 'Two tins.' });
    await fromCard(1, 'Delete');
    await ui.sees('#3 will go on without it', ui.dialog());
    await confirm('Delete task');
    expect(await team.get('/tasks/3')).toMatchObject({ status: 'in_progress', owner: 'task-3-2' });

    await fromCard(4, 'Reassign');
    await fill('Note', 'Half typed');
    await team.patch('/tasks/4', { status: 'completed' });
    await ui.sees('Tidy up', ui.region('Completed'));
    await ui.submit('Reassign task');
    await ui.sees('It has become completed meanwhile', ui.dialog());
    expect(await ui.dialog().getByLabel('Note').inputValue()).toBe('Half typed');
    expect((await team.get('/tasks/4')).status).toBe('completed');

    const controls = async () => {
      await ui.visit(team, '/tasks');
      await ui.sees('Varnish');
      const buttons = ui.page.getByRole('button', { name: /^(Add task|Actions for)/ });
      return buttons.evaluateAll((all) => all.map((button) => button.ariaLabel ?? button.textContent));
    };
    await ui.signIn((await mint(muster, { team: team.name, readOnly: true })).token);
    expect(await controls()).toEqual([]);
    await ui.signIn((await mint(muster, { team: team.name, member: 'ann' })).token);
    expect(await controls()).toEqual(['Add task', 'Actions for #4']);
    await team.post('/stop');
    expect(await controls()).toEqual([]);
  });

  test("a teammate's question is answered from its task, though it has had another since", async () => {
    const asks = [[setTask(1, 'in_progress')], [setTask(1, 'failed', { result: 'Which colour?' })]];
    const sweeps = [[setTask(2, 'in_progress')], [setTask(2, 'completed')], 'Swept.'];
    const paints = [[setTask(1, 'in_progress')], [setTask(1, 'completed')], 'Done.'];
    const team = await muster.team({ scripts: { ann: [...asks, ...sweeps, ...paints] } });
    for (const subject of ['Paint', 'Sweep']) await team.post('/tasks', { subject });
    await start(team, 'ann');
    await team.rests('stalled');
    await ui.visit(team);
    await ui.press('Answer', ui.region('Tasks that hold the team up'));
    await ui.sees('Which colour?', ui.dialog());
    await fill('Your answer', 'Sky blue.');
    await confirm('Send answer');
    await team.rests();
    expect(team.asked('ann').find(({ step }) => step === 5).latest).toContain('Sky blue.');
    expect(await team.get('/tasks/1')).toMatchObject({ status: 'completed', owner: 'ann' });
  });

  test("no edge is drawn through a task, a task's own stand out, and its blockers are found and changed", async () => {
    const team = await muster.team();
    for (const blockedBy of [[], ['1'], ['1', '2'], ['3'], ['2', '4'], ['1', '5'], [], []])
      await team.post('/tasks', { subject: 'Step', owner: 'user', blockedBy });
    await ui.visit(team, '/tasks');
    const node = (id) => ui.page.locator(`.graph a[href$="/${id}"]`);
    await node(6).waitFor();
    const { boxes, paths } = await ui.page.locator('.graph').evaluate((graph) => ({
      boxes: [...graph.querySelectorAll('.node')].map((box) => {
        const { e: x, f: y } = box.transform.baseVal[0].matrix;
        return [/#(\d+)/.exec(box.textContent)[1], { x, y }];
      }),
      paths: [...graph.querySelectorAll('.edges path')].map((path) => path.getAttribute('d')),
    }));
    const boxAt = ({ x, y }, side) => boxes.find(([, box]) => box.x + side === x && box.y + BOX.height / 2 === y)[0];
    const edges = paths.map((path) => {
      const points = pointsOn(path);
      return { path, from: boxAt(points[0], BOX.width), to: boxAt(points.at(-1), 0) };
    });
    expect(
      edges
        .map(({ from, to }) => `${from}>${to}`)
        .sort()
        .join(' '),
    ).toBe('1>2 1>3 1>6 2>3 2>5 3>4 4>5 5>6');
    expect(edgesThroughBoxes({ corners: new Map(boxes), edges })).toEqual([]);

    const standOut = (count) => expect.poll(() => ui.page.locator('.tracing .edge.own').count()).toBe(count);
    await node(3).hover();
    await standOut(3);
    await ui.page.mouse.move(0, 0);
    await standOut(0);
    await ui.page.keyboard.press('Tab');
    await node(4).focus();
    await standOut(2);
    await team.patch('/tasks/4', { addBlockedBy: ['1'] });
    await ui.page.locator('.edge.own').nth(2).waitFor({ state: 'attached' });

    await node(6).click();
    await ui.press('Edit', ui.region('#6 Step'));
    await ui.dialog().getByLabel('#1 Step').uncheck();
    await fill('Find a task', '#8');
    await ui.dialog().getByRole('checkbox').check();
    await fill('Subject', 'Last step');
    await confirm('Save task');
    expect(await team.get('/tasks/6')).toMatchObject({ subject: 'Last step', blockedBy: ['5', '8'] });
    await ui.link('Close').click();
    await detail().waitFor({ state: 'detached' });
  });
});
