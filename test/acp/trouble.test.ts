import { describe, expect, test } from 'vitest';
import { knownCall } from '../../workers/acp/calls.ts';
import { Reports } from '../../workers/acp/reports.ts';
import { isErrorText, troubleIn } from '../../workers/acp/trouble.ts';
import { useMuster } from '../support/fixtures.ts';
import { FATAL, send, waitsOn } from '../support/members.ts';
import { bash, call, never, write } from '../support/model.ts';
import { agentsIn, job } from './support.ts';

const muster = useMuster({
  acp: {
    plain: {},
    quiet: { args: ['--errors-as-text'] },
    keyless: { env: { MODEL_KEY: 'wrong' } },
    unset: { env: { MODEL_KEY: `\${NO_SUCH_KEY}` } },
    impatient: { silenceMs: 1_500 },
    modeless: { mode: 'careful' },
    missing: { command: 'no-such-agent' },
    crashes: { command: 'sh', args: ['-c', 'echo "Cannot find module" >&2; exit 1'] },
    chatty: { command: 'sh', args: ['-c', 'echo "Welcome!"; cat'] },
    dollars: { args: ['--usd=0.25'] },
    unknown: { pricedAs: 'no-such-model' },
    mute: { args: ['--no-tokens'] },
  },
});

const files = { 'a.txt': 'a\n' };

async function taskFor(type, script, fields) {
  const team = await muster.team({ files, scripts: { 'task-1': script }, ...fields });
  await job(team, type);
  return team;
}

/** The call with which the scripted agent sends these, as other agents would. */
const sends = (...messages) =>
  call('Print', { line: messages.map((message) => JSON.stringify({ jsonrpc: '2.0', ...message })).join('\n') });
const update = (sessionUpdate, fields) => ({
  method: 'session/update',
  params: { sessionId: 's', update: { sessionUpdate, ...fields } },
});
const says = (text) => update('agent_message_chunk', { content: { type: 'text', text } });
const reports = (toolCallId, status) => update('tool_call', { toolCallId, title: toolCallId, status });
const NOTHING = { text: ' ' };

describe('a task is never completed by', () => {
  const afterWork = (...replies) => [[write('b.txt', 'b')], ...replies];
  const tidiesUp = sends(reports('open', 'in_progress'), says('API Error: 400 Bad'), reports('open', 'failed'));

  test.each([
    ['an error', 'plain', afterWork(FATAL), /API Error: 400 A scripted failure/],
    ['an error that passes for an answer', 'quiet', afterWork(FATAL), /API Error: 400 A scripted failure/],
    ['an error after half an answer', 'quiet', afterWork([sends(says('I will go on.'))], FATAL), /: API Error: 400/],
    ['an error ahead of a late result', 'plain', afterWork([tidiesUp], NOTHING), /API Error: 400 Bad/],
    ['turns that end without a word', 'plain', afterWork(NOTHING), /twice ended its turn with no answer/],
    ['a refusal', 'plain', afterWork({ text: 'No.', stopReason: 'refusal' }), /refused to go on/],
    ['output that is not JSON', 'plain', afterWork([call('Print', { line: 'Oops' })]), /not JSON-RPC: Oops/],
    ['a process that keeps ending', 'plain', afterWork([call('Exit', { code: 0 })]), /ended before it answered/],
    ['a missing login', 'keyless', [], /Authentication required\nGive it a key/],
    ['a missing variable', 'unset', [], /variables that this worker lacks: NO_SUCH_KEY/],
    ['a missing program', 'missing', [], /no-such-agent could not be started/],
    ['a missing mode', 'modeless', [], /no mode "careful". Its modes: auto, default/],
    ['a crash at the start', 'crashes', [], /Exit code 1[\s\S]*Cannot find module/],
    ['a greeting that is not JSON', 'chatty', [], /not JSON-RPC: Welcome!/],
  ])('%s', async (_, name, script, why) => {
    const team = await taskFor(`acp:${name}`, script);
    await team.rests('stalled');
    expect(await team.get('/tasks/1')).toMatchObject({ status: 'failed', result: expect.stringMatching(why) });
    expect(await team.list('/merges')).toEqual([]);
    expect((await team.get('/report')).shelved).toHaveLength(Math.min(script.length, 1));
    expect(agentsIn(muster)).toEqual([]);
  });
});

test.each(['plain', 'quiet'])('a usage limit makes acp:%s wait, with no process, and go on', async (name) => {
  const limit = { status: 429, message: 'You have reached your usage limit.' };
  const team = await taskFor(`acp:${name}`, [
    [write('b.txt', 'b')],
    ({ attempt }) => (attempt === 1 ? limit : 'Done.'),
  ]);
  expect((await waitsOn(team, 'task-1', 'retry')).data.waitingFor).toContain('usage limit');
  await team.rests();
  expect(await team.get('/tasks/1')).toMatchObject({ result: 'Done.' });
  expect(team.show('b.txt')).toBe('b');
});

test('a reply that is cut off, a crash and a silence are each followed by another prompt', async () => {
  const team = await taskFor('acp:impatient', [
    { text: 'I was about to', stopReason: 'max_tokens' },
    [write('b.txt', 'b')],
    ({ attempt }) => [[call('Exit', { code: 1 })], never(), 'Done.'][attempt - 1],
    ({ attempt }) => (attempt === 1 ? never() : 'Done.'),
  ]);
  await team.rests();
  expect(await team.get('/tasks/1')).toMatchObject({ result: 'Done.' });
  expect(team.show('b.txt')).toBe('b');
});

test('a crash in its very first call is told to the next process', async () => {
  const team = await taskFor('acp:plain', ({ heard }) =>
    heard.includes('cut short') ? 'Done.' : [bash('kill $PPID')],
  );
  await team.rests();
  expect(team.heard('task-1')).toMatch(/may have run in part: Bash.*kill \$PPID/);
});

test('a request is refused, with the reason, if it can only be allowed for good', async () => {
  const asks = (id, toolCall, allow) => ({
    id,
    method: 'session/request_permission',
    params: {
      sessionId: 's',
      toolCall: { toolCallId: id, ...toolCall },
      options: [allow, 'reject_once'].map((kind) => ({ kind, optionId: kind, name: kind })),
    },
  });
  const requests = sends(asks('lasting', { kind: 'execute', title: 'ls' }, 'allow_always'));
  const team = await taskFor('acp:plain', [[requests, bash('true')], 'Done.']);
  await team.rests();
  const record = JSON.stringify(await team.list('/agents/task-1/transcript'));
  expect(record).toMatch(/no way to allow it only once/);
});

test("a file or a command whose title looks like a tool of the team's still meets the rules", () => {
  const nameOf = (kind, title) => knownCall({ toolCallId: '1', kind, title }, '/repo').name;
  expect(nameOf('read', 'muster.env')).toBe('Read');
  expect(nameOf('execute', 'muster/deploy')).toBe('Bash');
  expect(nameOf('other', 'muster_TaskList')).toBe('TaskList');
});

test('of endless talk with no call, only the latest is kept', () => {
  const reports = new Reports();
  for (let count = 1; count <= 1_000; count++)
    reports.addChunk({ ...says(String(count)).params.update, messageId: String(count) });
  const blocks = reports.takeBlocks();
  expect(blocks.length).toBeLessThan(100);
  expect(blocks.at(-1).text).toBe('1000');
});

test('maxTurns ends it in the middle of a prompt, even with a call that never gets a result', async () => {
  const script = ({ step }) => [sends(reports('open', 'in_progress')), bash(`echo ${step}`)];
  const team = await taskFor('acp:plain', script, { maxTurns: 3 });
  await team.rests('stalled');
  expect((await team.get('/agents/task-1')).error).toContain('limit of 3 turns');
  expect(team.asked('task-1').length).toBeLessThan(6);
});

describe('spending', () => {
  const led = (leadType, fields) =>
    muster.team({ files, leadType, scripts: { 'team-lead': [[bash('true')], 'Done.'] }, ...fields });

  test('is what it reports, across processes, and a budget stops it between prompts', async () => {
    const team = await led('acp:dollars', { maxBudgetUsd: 0.6 });
    expect(await team.rests()).toMatchObject({ costUsd: 0.5, usage: { inputTokens: 200, outputTokens: 20 } });
    await send(team, 'team-lead', 'More');
    expect(await team.rests()).toMatchObject({ costUsd: 0.75 });
    await send(team, 'team-lead', 'Yet more');
    expect(await team.rests('waiting')).toMatchObject({ reason: 'budget', costUsd: 0.75 });
    expect(team.asked('team-lead')).toHaveLength(3);
    await team.patch('', { maxBudgetUsd: 2 });
    expect(await team.rests()).toMatchObject({ costUsd: 1 });
  });

  test('is priced from its tokens, for the model that it was given', async () => {
    const team = await led('acp:plain', { maxBudgetUsd: 1, model: 'claude-haiku-4-5' });
    expect(await team.rests()).toMatchObject({ costUsd: (200 * 1 + 20 * 5) / 1e6 });
    expect(team.asked('team-lead')[0].body.model).toBe('claude-haiku-4-5');
  });

  test('that it does not report is refused a budget, and a model that it lacks is refused too', async () => {
    expect((await (await led('acp:unknown')).rests()).warnings).toMatchObject([
      { message: expect.stringContaining('no price for no-such-model') },
    ]);
    expect((await (await led('acp:mute', { maxBudgetUsd: 1 })).rests('failed')).reason).toContain(
      'neither dollars nor tokens',
    );
    expect((await (await led('acp:plain', { model: 'opus' })).rests('failed')).reason).toContain(
      'Its models: claude-sonnet-4-5',
    );
  });
});

test.each([
  ['API Error: 529 Overloaded', 'passing'],
  ["You've hit your usage limit. Try again at 9 PM.", 'passing'],
  ['stream disconnected before completion: error sending request', 'passing'],
  ['Credit balance is too low', 'account'],
  ['Invalid API key · Please run /login', 'login'],
  ['unexpected status 401 Unauthorized: Incorrect API key provided', 'login'],
  ['{"error":{"message":"Unknown parameter"}}', 'lasting'],
  ['Error handling is in place now, and the rate limit is tested.', null],
  ['Rate limit exceeded errors are now retried.', null],
  ['Done. The test printed "API Error: 500" as expected.', null],
])('as an answer, %j is the trouble %s', (text, cause) => {
  expect(isErrorText(text) ? troubleIn(text).cause : null).toBe(cause);
});
