import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CHROMIUM, launchChromium, openTab } from '../support/browser.ts';
import { TOKEN } from '../support/deployment.ts';
import { ownMuster, useMuster } from '../support/fixtures.ts';
import { bash, MODEL_KEY, spawn, write } from '../support/model.ts';
import { installAgents } from './support.ts';

const NO_KEY = { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined };

/** An agent that answers each request as `replies` says for its method, after sending the updates listed there. */
function cannedEntry(replies) {
  const source = `
    const replies = ${JSON.stringify({ initialize: { result: { protocolVersion: 1 } }, 'session/new': { result: { sessionId: 's' } }, ...replies })};
    const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
    require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
      const { id, method } = JSON.parse(line);
      const { updates = [], ...reply } = replies[method];
      for (const update of updates) send({ method: 'session/update', params: { sessionId: 's', update } });
      send({ id, ...reply });
    });`;
  return { command: process.execPath, args: ['-e', source] };
}

const began = (toolCallId, command) => ({
  ...{ sessionUpdate: 'tool_call', toolCallId, title: command },
  ...{ kind: 'execute', status: 'in_progress', rawInput: { command } },
});
const ended = (toolCallId, rawOutput) => ({
  sessionUpdate: 'tool_call_update',
  toolCallId,
  status: 'completed',
  rawOutput,
});
const chunk = (kind, text) => ({ sessionUpdate: `agent_${kind}_chunk`, content: { type: 'text', text } });

const OVERLAPPING = cannedEntry({
  'session/prompt': {
    updates: [
      chunk('thought', 'Two at once, then.'),
      {
        sessionUpdate: 'plan',
        entries: [
          { content: 'Look around', status: 'completed', priority: 'low' },
          { content: 'Run the tests', status: 'in_progress', priority: 'low' },
        ],
      },
      ...[began('a', 'slow'), began('b', 'quick'), chunk('message', 'Meanwhile.'), began('c', 'third')],
      ...[ended('b', 'from quick'), began('d', 'last'), ended('d', 'from last'), ended('c', 'from third')],
      ...[ended('a', 'from slow'), chunk('message', 'All ran.')],
      { sessionUpdate: 'usage_update', used: 30_000, size: 100_000, cost: { amount: 0.25, currency: 'USD' } },
    ],
    result: { stopReason: 'end_turn' },
  },
});

describe("on a daemon with no key of Muster's own, whose default model has no price", () => {
  const muster = useMuster({
    env: { ...NO_KEY, ANTHROPIC_MODEL: 'unpriced' },
    acp: { plain: { args: ['--usd=0.01'] }, busy: OVERLAPPING },
  });
  const cli = (...args) => muster.cli(args).exited;

  test('a budget is kept, a native agent fails at once with the way out, and an unknown type is explained', async () => {
    const team = await muster.team({
      leadType: 'acp:plain',
      maxBudgetUsd: 5,
      scripts: { 'team-lead': [[spawn({ subagent_type: 'Explore' })], 'I did without.'] },
    });
    expect((await team.rests()).costUsd).toBeGreaterThan(0);
    expect(team.heard('team-lead')).toMatch(/Explore is one of Muster's own agents.*Use acp:plain or acp:busy/);
    await team.patch('', { maxBudgetUsd: 6 });
    await team.post('/agents', { name: 'other', type: 'acp:plain', model: 'its-own' });

    const board = await muster.team({ maxBudgetUsd: 5, scripts: { '*': ['Done.'] } });
    await board.post('/tasks', { subject: 'One', agentType: 'acp:plain' });
    expect((await cli('task', 'add', board.name, 'Two')).code).toBe(0);
    await board.rests();
    expect(await board.get('/tasks/2')).toMatchObject({ agentType: 'acp:plain', status: 'completed' });
    const nightly = { prompt: 'Go.', leadType: 'acp:plain', maxBudgetUsd: 5 };
    const schedule = (team) => muster.request('POST', '/v1/schedules', { cron: '0 3 1 1 *', team });
    const { status, body } = await schedule(nightly);
    expect(status).toBe(201);
    await muster.ok('DELETE', `/v1/schedules/${body.id}`);
    expect((await schedule({ ...nightly, leadType: undefined })).body.detail).toMatch(/^maxBudgetUsd: .*unpriced/);

    const unknown = await cli('run', 'Go', '--repo', muster.repo(), '--agent', 'acp:new');
    expect(unknown.code).not.toBe(0);
    expect(unknown.stderr).toMatch(/no agent type "acp:new".*acp:plain.*Restart a daemon/);
    expect(muster.worker.stderr).toContain('runs only acp:plain, acp:busy');
    expect(muster.worker.stderr).not.toContain('model check');
  });

  test('thoughts, a plan and overlapping calls show once each: in stream-json, watch, status and context', async () => {
    const flags = ['--name', 'busy', '--repo', muster.repo(), '--agent', 'acp:busy', '--output-format', 'stream-json'];
    const lines = (await cli('run', 'Go', ...flags)).stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const { data: turns } = await muster.ok('GET', '/v1/teams/busy/agents/team-lead/transcript');
    expect(lines.flatMap(({ message }) => message?.content ?? [])).toEqual(turns.flatMap(({ content }) => content));
    expect(lines.at(-1)).toMatchObject({ subtype: 'success', result: 'All ran.', total_cost_usd: 0.25 });

    const [watch, status, context, step] = await Promise.all([
      cli('watch', 'busy'),
      cli('status', 'busy'),
      cli('context', 'busy'),
      cli('context', 'busy', '--step', '1'),
    ]);
    expect(watch.stdout).toMatch(/joins \(acp:busy, lead\).*Plan 1 of 2 done: Run the tests.*Bash slow.*Bash last/s);
    expect(status.stdout).toMatch(/team-lead.*\$0\.25/);
    expect(context.stdout).toMatch(/^team-lead on acp:busy, at step \d+: 30,000 of 100,000 tokens/);
    expect(step.stderr).toContain('whose requests Muster does not see');
  });

  test.skipIf(!CHROMIUM)('the dashboard starts such a lead, and shows each call with its result', async () => {
    const browser = await launchChromium(muster.env.HOME);
    try {
      const { page, faults } = await openTab(browser);
      await page.goto(`${muster.url}/new`);
      await page.getByLabel('Token').fill(TOKEN);
      await page.keyboard.press('Enter');
      await page.getByLabel(/^Goal/).fill('Go');
      await page.getByLabel(/^Name/).fill('shown');
      await page.getByLabel(/^Lead/).selectOption('acp:busy');
      await page.getByRole('button', { name: 'Start team' }).click();
      await page.waitForURL(/teams\/shown/);
      await page.goto(`${muster.url}/teams/shown/agents/team-lead`);
      const transcript = page.getByLabel('Transcript of team-lead');
      await transcript.locator('.transcript').getByText('All ran.').waitFor();
      await transcript.getByText('slow', { exact: true }).click();
      await transcript.getByText('from slow').waitFor();
      const text = await transcript.innerText();
      expect(text).toMatch(/Thinking: Two at once.*1 of 2 done: Run the tests/s);
      expect(text).not.toContain('no result yet');
      expect(faults).toEqual([]);
    } finally {
      await browser.close();
    }
  });

  test('doctor says what each agent lacks, and sends none a prompt', async () => {
    const offering = (...ids) => ({
      'session/new': {
        result: {
          sessionId: 's',
          modes: { currentModeId: ids[0], availableModes: ids.map((id) => ({ id, name: id })) },
        },
      },
      'session/set_mode': { result: {} },
    });
    const old = cannedEntry({
      ...offering('default'),
      initialize: { result: { protocolVersion: 1, agentInfo: { name: 'c', version: '0.49.0' } } },
    });
    const asked = muster.model.requests.length;
    const { env } = installAgents(
      { model: muster.model, path: (stem) => muster.path(stem), env: {} },
      {
        plain: {},
        poor: { args: ['--no-mcp', '--forgets'] },
        old: {
          ...old,
          args: [...old.args, 'claude-agent-acp'],
          env: { ANTHROPIC_API_KEY: 'unused-key' },
        },
        absent: { command: 'no-such-agent' },
        unset: { env: { TOKEN: `\${NOT_SET}` } },
        modeless: { mode: 'careful' },
        vague: cannedEntry(offering('x', 'y')),
        newer: cannedEntry({ initialize: { result: { protocolVersion: 2 } } }),
        locked: cannedEntry({ 'session/new': { error: { code: -32_000, message: 'Authentication required' } } }),
        leaky: { command: 'bash', args: ['-c', 'echo "bad $API_KEY" >&2; exit 3'], env: { API_KEY: 'a-real-secret' } },
      },
    );
    const { code, stdout } = await muster.cli(['doctor', '--json'], { env }).exited;
    const lines = JSON.parse(stdout).checks.map(({ status, detail, remedy }) => `${status} ${detail} ${remedy}`);
    expect(code).toBe(1);
    for (const line of [
      /^ok acp:plain \(scripted 1\.0\.0\) starts/,
      /^warning acp:poor takes no MCP server/,
      /^warning acp:poor cannot resume/,
      /^warning acp:old is at 0\.49\.0.*npm install --global @agentclientprotocol\/claude-agent-acp@\d/,
      /^problem acp:absent needs the program no-such-agent/,
      /^skipped acp:unset needs variables that this shell lacks: NOT_SET/,
      /^problem acp:modeless .*no mode "careful". Its modes: auto, default/,
      /^warning acp:vague: .*x, y. Give its entry a mode/,
      /^problem acp:newer .*version 2 of ACP/,
      /^problem acp:locked .*Authentication required.*Give it a key/,
      /^problem acp:leaky .*bad \[masked \$API_KEY\]/s,
    ])
      expect(lines).toContainEqual(expect.stringMatching(line));
    expect(muster.model.requests).toHaveLength(asked);
  });
});

test('with no key and no daemon: doctor passes, run lands a reviewed change, and the conversation moves in an archive', async () => {
  const muster = await ownMuster({ cluster: null, env: NO_KEY, acp: { plain: {} } });
  const cli = (args, env) => muster.cli(args, { env }).exited;
  const doctor = await cli(['doctor'], { MUSTER_SANDBOX: 'auto' });
  expect(doctor.code, doctor.stdout).toBe(0);
  expect(doctor.stdout).toMatch(/^skipped +model .*--agent acp:plain\.\nok +agent +acp:plain/m);

  muster.model.script('job', {
    'team-lead': [[write('a.txt', 'a\n')], 'Written.', 'Remembered.'],
    '*': [JSON.stringify({ verdict: 'approve', summary: 'Fine.', findings: [] })],
  });
  const job = ['run', 'Write a', '--name', 'job', '--repo', muster.repo(), '--verify', 'true'];
  expect((await cli(job)).stderr).toMatch(/There is no model key.*--agent acp:plain/s);
  const first = await cli([...job, '--agent', 'acp:plain', '--review', 'acp:plain']);
  expect(first, first.stderr).toMatchObject({ code: 0, stdout: 'Written.\n' });
  expect(first.stderr).toMatch(/joins \(acp:plain, reviewer\).*landed, verified/s);

  const [archive, moved] = [muster.path('archive'), { MUSTER_DATA_DIR: muster.path('moved') }];
  expect((await cli(['export', archive])).code).toBe(0);
  expect((await cli(['import', archive], moved)).code).toBe(0);
  // The third reply is given only to an agent that has the first two in its own conversation.
  expect((await cli(['run', '--resume', 'job', 'And now?'], moved)).stdout).toBe('Remembered.\n');
});

test("an agent's key reaches neither git, setup, verify nor a native agent's commands", async () => {
  const muster = await ownMuster({ env: { VENDOR: MODEL_KEY, CODEX_API_KEY: 'for-codex' } });
  const [repo, bin] = [muster.repo(), muster.path('bin')];
  const look = (who) => `env >> ${bin}/seen.${who}`;
  const git = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
  mkdirSync(bin);
  writeFileSync(join(bin, 'git'), `#!/bin/sh\n${look('git')}\nexec ${git} "$@"\n`, { mode: 0o755 });
  muster.env.PATH = `${bin}:${muster.env.PATH}`;
  await installAgents(muster, { plain: { env: { MODEL_KEY: `\${VENDOR}` } } }).start();
  const team = await muster.team({
    ...{ repo, leadType: 'acp:plain', setup: look('setup'), verify: look('verify') },
    scripts: {
      'team-lead': [[write('a.txt', 'a'), bash(look('acp'))], [spawn({ subagent_type: 'general-purpose' })], 'Done.'],
      '*': [[bash(look('native'))], 'Looked.'],
    },
  });
  await team.rests();
  const hasKey = (who) => /test-model-key|for-codex/.test(readFileSync(`${bin}/seen.${who}`, 'utf8'));
  expect(['acp', 'git', 'setup', 'verify', 'native'].filter(hasKey)).toEqual(['acp']);
});
