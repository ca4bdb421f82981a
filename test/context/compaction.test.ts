import { describe, expect, test } from 'vitest';
import { TEST_CLUSTER } from '../support/deployment.ts';
import { useMuster } from '../support/fixtures.ts';
import { call, gate, never, spawn } from '../support/model.ts';

const WINDOW = 16_000;
const muster = useMuster({ env: { MUSTER_CONTEXT_WINDOW: String(WINDOW), MUSTER_LEASE_MS: '2000' } });

const FILES = {
  'lines.txt': Array.from({ length: 2_000 }, (_, line) => `line ${line + 1} ${'x'.repeat(60)}\n`).join(''),
  'CLAUDE.md': 'Indent with tabs.\n',
};
const read = (offset, limit = 1) => [call('Read', { file_path: 'lines.txt', offset, limit })];
const asksForSummary = ({ latest }) => latest.includes('about to be compacted');
const hasRestarted = ({ heard }) => heard.includes('Your conversation has restarted');
const compactions = async (team) =>
  (await team.list('/events')).filter(({ type }) => type === 'agent.compacted').map(({ data }) => data);
const times = (text, part) => text.split(part).length - 1;

function smallTeam(name, scripts, { window = WINDOW, ...fields } = {}) {
  muster.model.simulate(name, { window });
  return muster.team({ name, files: FILES, scripts, ...fields });
}

// The embedded database takes a minute over the full number.
const STEPS = TEST_CLUSTER ? 2_000 : 200;

test(`${STEPS} steps run in a small window with no overflow, and the whole history stays readable`, async () => {
  let steps = 0;
  const script = (request) => {
    // The endpoint keeps every request, and these are not looked at again.
    muster.model.requests.length = 0;
    expect(times(request.heard, 'Count the lines.')).toBe(1);
    if (asksForSummary(request)) return `I have read ${steps} lines.`;
    // No result is lost to a compaction: the last one is always there to be read.
    if (steps > 0) expect(request.latest).toContain(`line ${steps} `);
    return ++steps < STEPS ? read(steps, 8) : 'Counted.';
  };
  const team = await smallTeam('long', { counter: script });
  await team.post('/agents', { name: 'counter', type: 'Explore', prompt: 'Count the lines.' });
  while ((await team.get('?wait=100')).status === 'running');

  const agent = await team.get('/agents/counter');
  expect(agent).toMatchObject({ status: 'idle', turns: STEPS, result: 'Counted.', contextWindow: WINDOW });
  expect(muster.model.overflows).toEqual([]);
  const { compactions } = await team.get('/agents/counter/context');
  expect(compactions).toBeGreaterThan(STEPS / 100);
  const turns = await team.list('/agents/counter/transcript');
  expect(turns.map(({ role }) => role).join()).toBe(
    Array(STEPS + compactions)
      .fill('user,assistant')
      .join(),
  );
}, 400_000);

describe.concurrent('a compacted agent', () => {
  test('that leads is given its team, its tasks, a pending plan, its instructions and its prompt again', async () => {
    const team = await smallTeam('recap', {
      'team-lead': (request) => {
        if (asksForSummary(request)) return 'I chose the blue design.';
        if (request.step > 0 || hasRestarted(request)) return 'Waiting.';
        return [
          call('TaskCreate', { subject: 'Paint the shed', description: 'Blue.', owner: 'user' }),
          spawn({ name: 'ann', mode: 'plan' }),
        ];
      },
      ann: [[call('ExitPlanMode', { plan: 'Buy a brush first.' })]],
    });
    await team.rests('waiting');
    for (let more = 0; more < 25; more++) await team.post('/tasks', { subject: 'Sand '.repeat(16), owner: 'user' });
    const mailBefore = await team.list('/messages');
    expect(await team.post('/agents/team-lead/compact')).toMatchObject({ status: 'queued' });
    await team.rests('waiting');
    expect(await compactions(team)).toMatchObject([{ cause: 'request', by: 'agent' }]);
    expect(await team.get('/agents/team-lead')).toMatchObject({ status: 'idle', result: 'Waiting.' });
    expect(await team.list('/messages')).toEqual(mailBefore);

    await team.post('/messages', { to: 'team-lead', content: 'Any news?' });
    const { heard, body } = await muster.model.request((request) => request.team === 'recap' && hasRestarted(request));
    const [approval] = await team.list('/approvals');
    for (const fact of [
      'ann (general-purpose teammate of team-lead, waiting)',
      '1 (pending, owner user): Paint the shed',
      '- and more',
      `request_id ${approval.id}, for this plan:\nBuy a brush first.`,
      'Indent with tabs.',
      'I chose the blue design.',
      'Do the work.',
      'Any news?',
    ])
      expect(times(heard, fact), fact).toBe(1);
    expect(heard).toMatch(/You have read what follows before.*Do the work\..*ends what is repeated.*Any news\?/s);
    expect(body.messages).toHaveLength(1);
  });

  test('copes with a result and with mail that are larger than the window, and keeps both ends of each', async () => {
    const reading = gate();
    const team = await smallTeam('huge', {
      'team-lead': (request) => (hasRestarted(request) ? 'Done.' : reading.hold([...read(1, 600), ...read(601, 600)])),
    });
    await reading.reached;
    await team.post('/messages', { to: 'team-lead', content: `Dear lead, ${'漢字'.repeat(50_000)} yours truly` });
    reading.open();
    await team.rests();
    expect(await compactions(team)).toMatchObject([{ cause: 'full', by: 'small-model' }]);
    for (const part of ['line 1 x', 'line 1200 x', 'Dear lead,', 'yours truly', 'characters left out'])
      expect(team.heard('team-lead')).toContain(part);
    expect(muster.model.overflows.filter((request) => request.team === 'huge')).toEqual([]);
  });

  test('keeps the command that it was started with, and a skill that it has loaded but not yet read', async () => {
    const files = {
      ...FILES,
      '.claude/commands/fix.md': 'Fix issue $0 with care.',
      '.claude/skills/ship/SKILL.md': '---\ndescription: Ships\n---\nTag it first.',
    };
    const calls = [call('Skill', { skill: 'ship' }), ...read(1, 600)];
    const script = (request) => (hasRestarted(request) ? 'Done.' : calls);
    const team = await smallTeam('skilled', { 'team-lead': script }, { files, prompt: '/fix 12' });
    await team.rests();
    expect(team.asked('team-lead').at(-1).heard).toMatch(/restarted.*Fix issue 12 with care.*Tag it first/s);
  });

  test('gets, once each, more mail than the window holds that came while it was compacted', async () => {
    const summarising = gate();
    const script = (request) => (asksForSummary(request) ? summarising.hold('Nothing yet.') : 'Noted.');
    const team = await smallTeam('flooded', { 'team-lead': script });
    await team.rests();
    await team.post('/agents/team-lead/compact');
    await summarising.reached;
    for (let n = 0; n < 4; n++)
      await team.post('/messages', { to: 'team-lead', content: `Report ${n}: ${'word '.repeat(4_000)}` });
    summarising.open();
    await team.rests();
    const { heard } = team.asked('team-lead').at(-1);
    expect(heard.match(/Report \d/g)).toEqual(['Report 0', 'Report 1', 'Report 2', 'Report 3']);
  });

  test('is stopped when it keeps repeating a call whose result fills the window', async () => {
    const team = await smallTeam('circling', { 'team-lead': [read(1, 600)] });
    expect((await team.rests('failed')).reason).toContain('repeated the same call');
  });

  test('is not compacted at every step when its instructions fill most of the window', async () => {
    const files = { ...FILES, 'CLAUDE.md': 'Keep things tidy and neat.\n'.repeat(1_400) };
    const team = await smallTeam('verbose', { 'team-lead': [read(1), read(2), 'Done.'] }, { files, maxTurns: 3 });
    await team.rests();
    expect(await compactions(team)).toEqual([]);
  });

  test('compacts once more when the endpoint has a smaller window than the table says', async () => {
    let line = 0;
    const script = (request) => (hasRestarted(request) ? 'Done.' : read(1 + 20 * line++, 20));
    const team = await smallTeam('smaller', { 'team-lead': script }, { window: 8_000 });
    await team.rests();
    expect(await compactions(team)).toMatchObject([{ cause: 'overflow', by: 'small-model' }]);
  });

  test('fails with the cause when its prompt alone is too long', async () => {
    const team = await smallTeam('hopeless', { 'team-lead': ['Done.'] }, { prompt: 'word '.repeat(20_000) });
    expect((await team.rests('failed')).reason).toMatch(/alone do not fit.*prompt is too long/);
  });

  test('that holds a task is told of it again, and a call in place of a summary is not run', async () => {
    const team = await smallTeam('worker', {
      'task-1': (request) => {
        if (asksForSummary(request)) return [call('Write', { file_path: 'stray.txt', content: 'x' })];
        return hasRestarted(request) ? '{"lines": 7}' : read(1 + 30 * request.step, 30);
      },
    });
    const outputSchema = { type: 'object', required: ['lines'] };
    await team.post('/tasks', {
      subject: 'Count',
      description: `Count with care. ${'Go on. '.repeat(2_000)}Then stop.`,
      agentType: 'general-purpose',
      outputSchema,
    });
    await team.rests();
    expect(await compactions(team)).toMatchObject([{ by: 'small-model' }]);
    expect(team.heard('task-1')).toMatch(
      /"required":\["lines"\].*Count with care\..*characters left out.*Then stop\./s,
    );
    expect(team.files()).not.toContain('stray.txt');
  });

  test('forgets its conversation and its prompt when it is cleared, which a busy or external member cannot be', async () => {
    const busy = gate();
    const team = await smallTeam('cleared', { 'team-lead': [busy.hold('The secret is 42.')] });
    await busy.reached;
    expect((await team.request('POST', '/agents/team-lead/clear')).body).toMatchObject({ status: 409 });
    expect((await team.request('POST', '/agents/user/compact')).body).toMatchObject({ status: 409 });
    busy.open();
    await team.rests();
    await team.post('/agents/team-lead/clear');
    await team.post('/messages', { to: 'team-lead', content: 'Something else.' });
    await team.rests();
    const sent = JSON.stringify(team.asked('team-lead').at(-1).body.messages);
    expect(sent).toMatch(/Indent with tabs.*Something else/);
    expect(sent).not.toMatch(/Do the work|secret is 42/);
    expect(await team.list('/agents/team-lead/transcript')).toHaveLength(4);
  });
});

test('an excerpt stands in when the small model cannot write a summary', async () => {
  muster.model.aside = () => ({ status: 404, type: 'not_found_error' });
  const script = (request) => (hasRestarted(request) ? 'Done.' : [...read(1, 600), ...read(601, 600)]);
  const team = await smallTeam('excerpt', { 'team-lead': script });
  expect((await team.rests()).warnings).toMatchObject([{ source: 'compaction' }]);
  expect(await compactions(team)).toMatchObject([{ by: 'excerpt' }]);
  muster.model.aside = () => 'ok';
});

test('a crash halfway through a compaction loses nothing, and the lost call is charged its reservation', async () => {
  let summaries = 0;
  const script = (request) => {
    if (asksForSummary(request)) return ++summaries === 1 ? never() : 'Half read.';
    return hasRestarted(request) ? 'Done.' : read(1 + 30 * request.step, 30);
  };
  const team = await smallTeam('crash', { 'team-lead': script }, { maxBudgetUsd: 100 });
  const lost = await muster.model.request((request) => request.team === 'crash' && asksForSummary(request));
  const before = await team.get();
  await muster.worker.kill();
  if (muster.isCluster) await muster.startWorker();
  else await muster.serve();

  const after = await team.rests();
  expect(await compactions(team)).toMatchObject([{ cause: 'full', by: 'agent' }]);
  const [again, last] = team.asked('team-lead').slice(-2);
  expect(again.body).toEqual(lost.body);
  expect(last.heard).toContain('Half read.');
  const answered = [again, last].reduce((usd, { usage }) => usd + costOf(usage), 0);
  const lostAtLeast = (lost.body.max_tokens * 20 + promptOf(again.usage) * 8) / 1e6;
  expect(after.costUsd - before.costUsd - answered).toBeGreaterThan(lostAtLeast);
});

const promptOf = (usage) => usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
const costOf = (usage) =>
  (usage.input_tokens * 4 +
    usage.output_tokens * 20 +
    usage.cache_read_input_tokens * 0.2 +
    usage.cache_creation_input_tokens * 8) /
  1e6;
