import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as TransportV1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, onTestFinished, test } from 'vitest';
import { TOKEN } from '../support/deployment.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { hire, send } from '../support/members.ts';
import { call, gate, write } from '../support/model.ts';
import { TestTeam } from '../support/team.ts';
import { mint } from '../support/tokens.ts';

const muster = sharedMuster();

const INFO = { name: 'test', version: '1' };
const SDKS = {
  '1.x': () => [new ClientV1(INFO), TransportV1],
  '2.x': () => [new Client(INFO), StreamableHTTPClientTransport],
  '2.x on the newest protocol': () => [
    new Client(INFO, { versionNegotiation: { mode: { pin: '2026-07-28' } } }),
    StreamableHTTPClientTransport,
  ],
};

/** `use` gives a tool's answer, and `refusal` the problem that it must end in. Both name `team`, if there is one. */
async function connect({ sdk = '2.x', token = TOKEN, team, headers } = {}) {
  const [client, Transport] = SDKS[sdk]();
  const requestInit = { headers: { authorization: `Bearer ${token}`, ...headers } };
  await client.connect(new Transport(new URL(`${muster.url}/mcp`), { requestInit }));
  onTestFinished(() => client.close());
  const attempt = (name, input) =>
    client.callTool({ name, arguments: { ...(name !== 'TeamCreate' && { team }), ...input } });
  return {
    client,
    toolNames: async () => (await client.listTools()).tools.map(({ name }) => name),
    async use(name, input) {
      const { isError, content, structuredContent } = await attempt(name, input);
      expect(isError, content[0].text).toBeFalsy();
      expect(JSON.parse(content[0].text)).toEqual(structuredContent);
      return structuredContent;
    },
    async refusal(name, input) {
      const { isError, content, structuredContent } = await attempt(name, input);
      expect([isError, content[0].text]).toEqual([true, structuredContent.detail]);
      return `${structuredContent.code}: ${structuredContent.detail}`;
    },
  };
}

/** Reads and acknowledges, as a model is told to, until `count` messages have come. */
async function readMail({ use }, count) {
  const mail = [];
  for (let ack = []; mail.length < count || ack.length > 0; ) {
    const { messages } = await use('ReadInbox', { ack, wait: mail.length < count ? 30 : 0 });
    mail.push(...messages);
    ack = messages.map(({ id }) => id);
  }
  return mail;
}

test.each(Object.keys(SDKS))('a client of SDK %s delegates work, hears of it, and sees it land', async (sdk) => {
  const name = `sdk-${Object.keys(SDKS).indexOf(sdk)}`;
  const team = new TestTeam(muster, name, muster.repo());
  muster.model.script(name, {
    'task-1': [[write('a.txt', 'a')], 'Wrote a.'],
    ann: [[write('b.txt', 'b')], 'Wrote b.'],
  });
  const lead = await connect({ sdk, team: name });
  const { tools } = await lead.client.listTools();
  expect(tools).toHaveLength(12);
  for (const { inputSchema } of tools) new Ajv2020({ strict: false, validateFormats: false }).compile(inputSchema);

  const made = await lead.use('TeamCreate', { name, repo: team.repo, verify: 'test -e a.txt -o ! -e b.txt' });
  expect(made).toMatchObject({ status: 'idle', branch: team.branch });
  expect(await team.get('/agents/team-lead')).toMatchObject({ external: true });
  await lead.use('TaskCreate', { subject: 'Add a', agentType: 'general-purpose' });
  expect(await readMail(lead, 1)).toMatchObject([{ type: 'agent_result', from: 'task-1', content: 'Wrote a.' }]);
  expect(await lead.use('TaskGet', { taskId: 1 })).toMatchObject({ status: 'completed', result: 'Wrote a.' });

  await lead.use('Agent', { name: 'ann', description: 'Add b', prompt: 'Write b.txt.' });
  expect(await lead.use('TaskOutput', { task_id: 'ann' })).toMatchObject({
    status: 'idle',
    result: 'Wrote b.',
    merges: [{ status: 'landed', verified: true }],
  });
  expect(await readMail(lead, 1)).toMatchObject([{ type: 'idle_notification', from: 'ann', content: 'Wrote b.' }]);
  expect(await lead.use('TeamStatus', { wait: 30 })).toMatchObject({
    status: 'completed',
    published: true,
    members: [{ name: 'team-lead' }, { name: 'task-1' }, { name: 'ann' }],
    merges: [{ taskId: '1' }, { agent: 'ann' }],
  });
  expect(team.subjects()).toEqual(['Start', 'Add a', 'Add b']);
  expect(await lead.use('TeamDelete')).toEqual({ dismissed: ['ann'] });
});

test('a lead hears of failures and plans, resumes and stops agents, and is not left waiting on an approval', async () => {
  const asks = gate();
  const team = await muster.team({
    permissionMode: 'default',
    scripts: {
      'explore-1': ['First.', 'Second.'],
      broken: [[call('Glob', { pattern: '*' })]],
      planner: [[call('ExitPlanMode', { plan: 'Do little.' })], 'Approved.'],
      asker: [asks.hold([write('a.txt', 'a')])],
    },
  });
  const lead = await connect({ team: team.name });
  const start = (fields) => lead.use('Agent', { description: 'Help', prompt: 'Go.', ...fields });
  await start({ subagent_type: 'Explore', run_in_background: true });
  expect(await readMail(lead, 1)).toMatchObject([{ type: 'agent_result', content: 'First.' }]);
  await start({ resume: 'explore-1', prompt: 'And then?' });
  expect(await readMail(lead, 1)).toMatchObject([{ content: 'Second.' }]);

  await start({ name: 'broken', max_turns: 1 });
  expect(await readMail(lead, 1)).toMatchObject([{ type: 'agent_ended', content: expect.stringContaining('failed') }]);

  await start({ name: 'planner', mode: 'plan' });
  const [{ requestId }] = await readMail(lead, 1);
  const verdict = { type: 'plan_approval_response', request_id: requestId, approve: true };
  await lead.use('SendMessage', { recipient: 'planner', message: verdict });
  expect(await readMail(lead, 1)).toMatchObject([{ content: 'Approved.' }]);

  await start({ name: 'asker' });
  const { id } = await send(team, 'team-lead', 'Acknowledging this shows that the wait has begun.');
  const waiting = lead.use('ReadInbox', { ack: [id], wait: 600 });
  await team.event('message.delivered', ({ data }) => data.id === id);
  asks.open();
  expect(await waiting).toMatchObject({ messages: [], team: { status: 'waiting', reason: 'approval' } });
  expect(await lead.use('TeamStatus', { wait: 30 })).toMatchObject({
    reason: 'approval',
    approvals: [{ kind: 'permission', agent: 'asker' }],
  });
  expect(await lead.refusal('TaskStop', { task_id: 'team-lead' })).toContain('TeamDelete');
  expect(await lead.use('TaskStop', { task_id: 'asker' })).toMatchObject({ status: 'stopped' });
  expect(await lead.use('ReadInbox', { wait: 0 })).toMatchObject({ messages: [] });
});

test("with a prompt Muster runs the lead, and the caller is the team's user", async () => {
  muster.model.script('led', { 'team-lead': ['Done.', 'Done again.'] });
  const user = await connect({ team: 'led' });
  await user.use('TeamCreate', { team_name: 'led', prompt: 'Go.' });
  expect(await user.use('TeamStatus', { wait: 30 })).toMatchObject({ status: 'completed', result: 'Done.' });
  expect(await user.use('SendMessage', { to: 'team-lead', content: 'More' })).toMatchObject({ from: 'user' });
  expect(await user.use('TeamStatus', { wait: 30 })).toMatchObject({ result: 'Done again.' });
});

test("a member's token acts as that member, and no token can do more than over REST", async () => {
  const team = await muster.team();
  await hire(team, 'ann', { external: true });
  const as = async (scope) => connect({ team: team.name, token: (await mint(muster, scope)).token });
  const [lead, ann, reader] = await Promise.all(
    [{}, { member: 'ann' }, { readOnly: true }].map((scope) => as({ team: team.name, ...scope })),
  );
  expect(ann.client.getInstructions()).toContain('You are ann');
  expect(await ann.toolNames()).not.toContain('Agent');
  expect(await reader.toolNames()).toEqual(['TeamStatus', 'TaskOutput', 'TaskGet', 'TaskList', 'ReadInbox']);

  for (const subject of ['One', 'Two']) await lead.use('TaskCreate', { subject });
  const claimed = await ann.use('TaskUpdate', { taskId: 1, status: 'in_progress', addBlocks: [2] });
  expect(claimed).toMatchObject({ owner: 'ann', blocks: ['2'] });
  expect(await lead.refusal('TaskUpdate', { taskId: 1, status: 'in_progress' })).toMatch(/^task_taken/);
  await ann.use('TaskUpdate', { taskId: '1', status: 'completed', result: { ok: true } });
  await lead.use('TaskUpdate', { taskId: 2, status: 'in_progress' });
  expect((await reader.use('TaskList')).tasks).toMatchObject([{ status: 'completed' }, { owner: 'team-lead' }]);

  const waiting = ann.use('ReadInbox');
  const { id } = await send(team, 'ann', 'Hello');
  expect(await waiting).toMatchObject({ member: 'ann', messages: [{ id, content: 'Hello' }] });
  expect(await lead.refusal('ReadInbox', { ack: [id] })).toMatch(/^not_found/);
  expect((await ann.use('ReadInbox')).messages).toHaveLength(1);
  expect((await ann.use('ReadInbox', { ack: [Number(id)], wait: 0 })).messages).toEqual([]);

  const job = { description: 'Help', prompt: 'Go.' };
  for (const [who, tool, input] of [
    [lead, 'TeamCreate', {}],
    [lead, 'TaskList', { team: 'another' }],
    [lead, 'Agent', { ...job, max_turns: 1, team: 'another' }],
    [ann, 'Agent', job],
    [ann, 'TeamDelete', {}],
    [ann, 'TaskStop', { task_id: 'team-lead' }],
    [ann, 'TaskUpdate', { taskId: 2, status: 'deleted' }],
    [ann, 'SendMessage', { to: 'team-lead', type: 'shutdown_request' }],
    [reader, 'SendMessage', { to: 'ann', message: 'Hi' }],
    [reader, 'ReadInbox', { ack: [id] }],
  ])
    expect(await who.refusal(tool, input), tool).toMatch(/^forbidden/);
  await team.patch('', { permissionMode: 'default' });
  expect(await lead.refusal('Agent', { ...job, mode: 'bypassPermissions' })).toMatch(/^forbidden/);
});

test('a repeated call with an Idempotency-Key has one effect', async () => {
  const team = await muster.team();
  const { use, refusal } = await connect({ team: team.name, headers: { 'idempotency-key': 'once' } });
  expect(await use('TaskCreate', { subject: 'One' })).toEqual(await use('TaskCreate', { subject: 'One' }));
  expect(await refusal('TaskCreate', { subject: 'Two' })).toMatch(/^idempotency_mismatch/);
  expect(await team.list('/tasks')).toHaveLength(1);
});

test('bad input is refused in words that name the cause', async () => {
  const team = await muster.team();
  const { client, refusal } = await connect({ team: team.name });
  const deep = JSON.parse(`${'['.repeat(200)}${']'.repeat(200)}`);
  for (const [tool, input, cause] of [
    ['TaskList', { team: undefined }, /^invalid_request: team:/],
    ['TaskList', { team: 'nobody' }, /^team_not_found/],
    ['TaskCreate', { subject: 'One', colour: 'red' }, /^invalid_request.*colour/],
    ['TaskCreate', { subject: 'x'.repeat(1_001) }, /^too_large: subject/],
    ['TaskUpdate', { taskId: 1, result: deep }, /^invalid_request.*nest/],
    ['TaskOutput', { task_id: 'no\0one' }, /^agent_not_found/],
    ['SendMessage', { to: 'nobody', message: 'Hi' }, /^agent_not_found/],
    ['TeamCreate', { name: team.name }, /^name_taken/],
  ])
    expect(await refusal(tool, input)).toMatch(cause);
  await expect(client.callTool({ name: 'Bash' })).rejects.toThrow('no tool "Bash"');

  const ping = { jsonrpc: '2.0', id: 1, method: 'ping' };
  for (const [method, body, headers, status] of [
    ['POST', ping, { authorization: 'Bearer wrong' }, 401],
    ['POST', ping, { origin: 'https://example.com' }, 403],
    ['POST', [ping, ping], {}, 400],
    ['POST', '{', {}, 400],
    ['GET', undefined, {}, 405],
  ])
    expect((await muster.request(method, '/mcp', body, headers)).status).toBe(status);
});

test("the repository's hooks screen a prompt that comes through Agent", async () => {
  const hooks = { UserPromptSubmit: [{ hooks: [{ type: 'command', command: 'echo no secrets >&2; exit 2' }] }] };
  const team = await muster.team({ trustRepo: true, files: { '.claude/settings.json': JSON.stringify({ hooks }) } });
  const { use } = await connect({ team: team.name });
  await use('Agent', { description: 'A helper', prompt: 'Use my password', name: 'ann' });
  expect(await team.get('/agents/ann?wait=100')).toMatchObject({
    status: 'failed',
    error: expect.stringContaining('no secrets'),
  });
  expect(team.asked('ann')).toEqual([]);
});
