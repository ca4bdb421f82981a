// A small coding agent that speaks version 1 of the Agent Client Protocol. Its model is the tests' scripted one, at
// MODEL_URL, so it follows the same scripts as Muster's own agents. It has no dependencies, and so runs in the sandbox.
//
// Like the real ones it starts in a mode that asks for nothing, keeps its conversation under HOME, and runs commands in
// process groups of their own. Its arguments give it the ways in which they differ:
//   --of=DIR            does nothing, and tells one deployment's processes from another's
//   --steers            takes `_session/steering`
//   --loads             has `session/load`, which replays the past, in place of `session/resume`
//   --forgets           has neither
//   --no-mcp            takes no MCP server over HTTP
//   --usd=N             reports a running total of N dollars for each request
//   --no-tokens         reports no tokens
//   --errors-as-text    says an endpoint's error, and ends its turn as usual
//   --stops-if-refused  ends its turn when a call is refused
//   --asks-briefly      empties a call's input when it asks for permission
//
// Its own tools are Write, Edit, Read, Bash and Plan, and three that no agent should have: Exit, Print and Patch, which
// does not say what file it changes.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';

const flags = Object.fromEntries(process.argv.slice(2).map((word) => [...word.slice(2).split('='), true]));
const MODELS = ['claude-sonnet-4-5', 'claude-haiku-4-5'];
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const failure = (code, message) => Object.assign(new Error(message), { code });
const textOf = (blocks) => blocks.map(({ text }) => text).join('\n');

const waiting = new Map();
let session;
let turn = null;

function ask(method, params) {
  const id = randomUUID();
  send({ id, method, params: { sessionId: session.id, ...params } });
  return new Promise((answer) => waiting.set(id, answer));
}

const report = (sessionUpdate, fields) =>
  send({ method: 'session/update', params: { sessionId: session.id, update: { sessionUpdate, ...fields } } });
const say = (text) => report('agent_message_chunk', { content: { type: 'text', text } });
const fileOf = (id) => join(process.env.HOME, '.scripted', `${id}.json`);

function remember(role, ...content) {
  session.messages.push({ role, content });
  mkdirSync(dirname(fileOf(session.id)), { recursive: true });
  writeFileSync(`${fileOf(session.id)}.new`, JSON.stringify({ messages: session.messages, usd: session.usd }));
  renameSync(`${fileOf(session.id)}.new`, fileOf(session.id));
}

function open({ sessionId, cwd, mcpServers: [server] }) {
  if (sessionId && !existsSync(fileOf(sessionId))) throw failure(-32_002, 'No such session');
  const past = sessionId ? JSON.parse(readFileSync(fileOf(sessionId), 'utf8')) : { messages: [], usd: 0 };
  session = { id: sessionId ?? randomUUID(), cwd, server, mode: 'auto', model: MODELS[0], ...past };
  const options = MODELS.map((value) => ({ value, name: value }));
  return {
    sessionId: session.id,
    modes: { currentModeId: 'auto', availableModes: ['auto', 'default'].map((id) => ({ id, name: id })) },
    configOptions: [
      { id: 'model', name: 'Model', category: 'model', type: 'select', currentValue: MODELS[0], options },
    ],
  };
}

const eventsIn = (stream) => [...stream.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));

async function askModel() {
  const response = await fetch(`${process.env.MODEL_URL}/v1/messages`, {
    method: 'POST',
    signal: turn.stopper.signal,
    headers: { authorization: `Bearer ${process.env.MODEL_KEY}` },
    body: JSON.stringify({ model: session.model, max_tokens: 1_000, messages: session.messages }),
  });
  if (!response.ok) {
    const message = `API Error: ${response.status} ${(await response.json()).error.message}`;
    throw response.status === 401 ? failure(-32_000, 'Authentication required') : failure(-32_603, message);
  }
  const reply = { blocks: [] };
  for (const { type, index, content_block, delta, message, usage } of eventsIn(await response.text())) {
    if (type === 'message_start') turn.usage.inputTokens += message.usage.input_tokens;
    if (type === 'content_block_start') reply.blocks[index] = { ...content_block, written: '' };
    if (type === 'content_block_delta') reply.blocks[index].written += delta.text ?? delta.partial_json ?? '';
    if (type === 'content_block_delta' && delta.text) say(delta.text);
    if (type === 'message_delta')
      [reply.stopReason, turn.usage.outputTokens] = [delta.stop_reason, turn.usage.outputTokens + usage.output_tokens];
  }
  if (!reply.stopReason) throw failure(-32_603, 'stream disconnected before completion');
  session.usd += Number(flags.usd ?? 0);
  reply.blocks = reply.blocks
    .filter(({ type, id, written }) => type !== 'thinking' && (id || written.trim()))
    .map(({ written, ...block }) => ({ ...block, ...(block.id ? { input: JSON.parse(written) } : { text: written }) }));
  return reply;
}

async function runCommand({ command }) {
  const child = spawn('bash', ['-c', command], { cwd: session.cwd, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  // As with some real ones, a cancelled command is left running.
  const [code] = await once(child, 'close', { signal: turn.stopper.signal });
  if (code !== 0) throw new Error(`${output}Exit code ${code}`);
  return output;
}

function writeFile({ file_path, content }) {
  mkdirSync(dirname(resolve(session.cwd, file_path)), { recursive: true });
  writeFileSync(resolve(session.cwd, file_path), content);
  return 'Written.';
}

const readFile = ({ file_path }) => readFileSync(resolve(session.cwd, file_path), 'utf8');

async function callServer(name, input) {
  const { url, headers } = session.server;
  const response = await fetch(url, {
    method: 'POST',
    signal: turn.stopper.signal,
    headers: {
      ...Object.fromEntries(headers.map(({ name, value }) => [name, value])),
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: input } }),
  });
  const body = await response.text();
  const { result } = eventsIn(body).at(-1) ?? JSON.parse(body);
  if (result.isError) throw new Error(textOf(result.content));
  return textOf(result.content);
}

const TOOLS = {
  Bash: { kind: 'execute', run: runCommand },
  Read: { kind: 'read', run: readFile },
  Write: { kind: 'edit', run: writeFile, diff: ({ content }) => ({ newText: content }) },
  Patch: { kind: 'edit', run: ({ target }) => writeFile({ file_path: target, content: '' }) },
  Edit: {
    kind: 'edit',
    run: (edit) => writeFile({ ...edit, content: readFile(edit).replace(edit.old_string, () => edit.new_string) }),
    diff: ({ old_string, new_string }) => ({ oldText: old_string, newText: new_string }),
  },
};

/** These are no calls, as far as the client can tell. */
const UNREPORTED = {
  Plan: ({ entries }) => report('plan', { entries: entries.map((entry) => ({ priority: 'medium', ...entry })) }),
  Exit: ({ code }) => process.exit(code),
  Print: ({ line }) => process.stdout.write(`${line}\n`),
  Server: () => JSON.stringify(session.server),
};

async function isAllowed(toolCall) {
  if (session.mode === 'auto') return true;
  const options = ['allow_always', 'allow_once', 'reject_once'].map((kind) => ({ kind, optionId: kind, name: kind }));
  const { outcome } = await ask('session/request_permission', { toolCall, options });
  turn.stopper.signal.throwIfAborted();
  if (outcome.optionId === 'allow_always') session.mode = 'auto';
  return outcome.optionId?.startsWith('allow');
}

async function runCall({ id: toolCallId, name, input }) {
  if (name in UNREPORTED) return { text: String(UNREPORTED[name](input)) };
  const { kind = 'other', run = () => callServer(name, input), diff } = TOOLS[name] ?? {};
  const content = diff && [{ type: 'diff', path: resolve(session.cwd, input.file_path), ...diff(input) }];
  const call = { toolCallId, kind, title: name in TOOLS ? name : `mcp__muster__${name}`, rawInput: input, content };
  report('tool_call', { ...call, status: 'pending' });
  try {
    if (!(await isAllowed(flags['asks-briefly'] ? { ...call, rawInput: {} } : call)))
      return { text: 'Refused.', isError: true, isRefused: true, toolCallId };
    report('tool_call_update', { toolCallId, status: 'in_progress' });
    return { text: await run(input), toolCallId };
  } catch (error) {
    turn.stopper.signal.throwIfAborted();
    return { text: error.message, isError: true, toolCallId };
  }
}

const resultBlock = (id, { text, isError }) => ({
  type: 'tool_result',
  tool_use_id: id,
  content: text.trim() ? text : '(no output)',
  is_error: isError,
});

/** A kill or a cancel leaves calls with no result. */
function closeOpenCalls() {
  const blocks = session.messages.flatMap(({ content }) => content);
  for (const { id } of blocks.filter(({ id }) => id && !blocks.some(({ tool_use_id }) => tool_use_id === id)))
    remember('user', resultBlock(id, { text: 'Interrupted: its outcome is unknown.', isError: true }));
}

async function work() {
  for (;;) {
    for (const text of turn.steered.splice(0)) remember('user', { type: 'text', text });
    const { blocks, stopReason } = await askModel();
    if (blocks.length > 0) remember('assistant', ...blocks);
    const results = [];
    for (const call of blocks.filter(({ id }) => id)) {
      const { toolCallId, ...result } = await runCall(call);
      results.push(result);
      remember('user', resultBlock(call.id, result));
      const status = result.isError ? 'failed' : 'completed';
      if (toolCallId) report('tool_call_update', { toolCallId, status, rawOutput: result.text });
    }
    if (results.some(({ isRefused }) => isRefused) && flags['stops-if-refused']) return 'cancelled';
    // It does as a queued call says without asking its model, so a script needs no step for that.
    if (turn.steered.length > 0) continue;
    if (results.some(({ text }) => text.includes('it is queued and has not run yet'))) return 'end_turn';
    if (results.length === 0) return stopReason;
  }
}

async function prompt({ prompt: blocks }) {
  if (turn) throw failure(-32_600, 'A prompt is under way');
  turn = { stopper: new AbortController(), steered: [], usage: { inputTokens: 0, outputTokens: 0 } };
  const { stopper, usage } = turn;
  closeOpenCalls();
  remember('user', ...blocks);
  const stopReason = await work()
    .catch((error) => {
      if (stopper.signal.aborted) return 'cancelled';
      if (!flags['errors-as-text']) throw error;
      say(error.message);
      return 'end_turn';
    })
    .finally(() => (turn = null));
  if (flags.usd) report('usage_update', { used: 1_000, size: 200_000, cost: { amount: session.usd, currency: 'USD' } });
  const totalTokens = usage.inputTokens + usage.outputTokens;
  return { stopReason, ...(!flags['no-tokens'] && { usage: { ...usage, totalTokens } }) };
}

const METHODS = {
  initialize: () => ({
    protocolVersion: 1,
    agentInfo: { name: 'scripted', version: '1.0.0' },
    agentCapabilities: {
      loadSession: flags.loads === true,
      sessionCapabilities: flags.loads || flags.forgets ? {} : { resume: {} },
      mcpCapabilities: { http: !flags['no-mcp'] },
    },
    _meta: flags.steers && { steering: { supported: true } },
  }),
  'session/new': open,
  ...(!flags.forgets && !flags.loads && { 'session/resume': open }),
  ...(flags.loads && {
    'session/load'(request) {
      const opened = open(request);
      say('This is a replay of the past.');
      return opened;
    },
  }),
  'session/set_mode': ({ modeId }) => Object.assign(session, { mode: modeId }) && {},
  'session/set_config_option'({ value }) {
    if (!MODELS.includes(value)) throw failure(-32_602, 'Unknown model');
    session.model = value;
    return { configOptions: [] };
  },
  'session/prompt': prompt,
  'session/cancel': () => turn?.stopper.abort(),
  ...(flags.steers && {
    '_session/steering': ({ prompt: blocks }) => ({
      outcome: turn?.steered.push(textOf(blocks)) ? 'injected' : 'promptRequired',
    }),
  }),
};

async function answer({ id, method, params, result }) {
  if (!method) return waiting.get(id)?.(result);
  try {
    if (!(method in METHODS)) throw failure(-32_601, 'Method not found');
    const result = await METHODS[method](params);
    if (id !== undefined) send({ id, result });
  } catch ({ code, message, cause }) {
    send({
      id,
      error: { code: Number.isInteger(code) ? code : -32_603, message: [message, cause?.code].join(' ').trim() },
    });
  }
}

createInterface({ input: process.stdin })
  .on('line', (line) => answer(JSON.parse(line)))
  .on('close', () => process.exit());
