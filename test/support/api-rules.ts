// What the real Messages API refuses, so that a request which passes here has a chance there.
import { createHash } from 'node:crypto';

const FIELDS = [
  'model',
  'max_tokens',
  'messages',
  'system',
  'tools',
  'stream',
  'cache_control',
  'metadata',
  'output_config',
  'thinking',
];

export const blocksOf = (content) =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);

/** The API joins neighbouring messages of one role. */
export function joinTurns(messages) {
  const turns = [];
  for (const { role, content } of messages) {
    if (turns.at(-1)?.role !== role) turns.push({ role, content: [] });
    turns.at(-1).content.push(...blocksOf(content));
  }
  return turns;
}

/** Tools, system and messages, block by block, in the order in which the model reads them. */
export function promptBlocks({ tools = [], system, messages }) {
  return [...tools, ...blocksOf(system), ...messages.flatMap(({ content }) => blocksOf(content))];
}

/** A thinking block's signature covers, byte for byte, all that came before it. Only cache markers may move. */
export function sign(blocks) {
  const hash = createHash('sha256');
  for (const { cache_control: _, ...block } of blocks) hash.update(JSON.stringify(block));
  return hash.digest('base64');
}

function* strings(value) {
  if (typeof value === 'string') yield value;
  else if (value && typeof value === 'object') for (const item of Object.entries(value).flat()) yield* strings(item);
}

function* toolProblems(tools = []) {
  if (new Set(tools.map(({ name }) => name)).size !== tools.length) yield 'Tool names must be unique';
  for (const { name, input_schema: schema } of tools) {
    if (!/^[a-zA-Z0-9_-]{1,64}$/.test(name)) yield `tool name ${name} is not allowed`;
    if (schema.type !== 'object' || ['oneOf', 'anyOf', 'allOf'].some((key) => key in schema))
      yield `${name}: the root must be an object`;
    for (const key of Object.keys(schema.properties ?? {}))
      if (!/^[\w.-]{1,64}$/.test(key)) yield `${name}: bad property ${key}`;
  }
}

function* turnProblems({ role, content }, previous) {
  if (content.length === 0) yield 'messages must have non-empty content';
  const idsOf = (blocks, type, field) => blocks.filter((block) => block.type === type).map((block) => block[field]);
  const asked = idsOf(previous?.content ?? [], 'tool_use', 'id');
  const answered = idsOf(content.slice(0, asked.length), 'tool_result', 'tool_use_id');
  if (asked.some((id) => !answered.includes(id)))
    yield 'tool_use ids were found without tool_result blocks at the start of the next turn';
  if (idsOf(content, 'tool_result', 'tool_use_id').length !== asked.length)
    yield 'each tool_use must have a single result';

  for (const block of content) {
    const inner = block.type === 'tool_result' && Array.isArray(block.content) ? block.content : [];
    if ([block, ...inner].some(({ type, text }) => type === 'text' && text.trim() === ''))
      yield 'text blocks must contain non-whitespace text';
    if (inner.some((part) => part.cache_control) || (block.type === 'thinking' && block.cache_control))
      yield 'cache_control is not allowed here';
    if (block.is_error && (!block.content?.length || inner.some(({ type }) => type !== 'text')))
      yield 'an error result must be non-empty text';
    if (block.type === 'tool_use' && (role !== 'assistant' || block.input?.constructor !== Object))
      yield 'a tool_use must be from the assistant, with an object as input';
    if (role === 'user' && [...strings(block)].some((text) => text.includes('\0'))) yield 'a user turn holds a NUL';
  }
}

/** `mayEndWithAssistant` is for continuing a paused turn. */
export function* requestProblems(request, { mayEndWithAssistant }) {
  for (const field of ['model', 'max_tokens', 'messages']) if (!(field in request)) yield `${field}: Field required`;
  for (const field of Object.keys(request))
    if (!FIELDS.includes(field)) yield `${field}: Extra inputs are not permitted`;
  if (request.max_tokens > (/-4-5/.test(request.model) ? 64_000 : 128_000))
    yield 'max_tokens is over the limit of the model';
  if ([...strings(request)].some((text) => !text.isWellFormed())) yield 'not valid JSON: a lone surrogate';
  yield* toolProblems(request.tools);

  const turns = joinTurns(request.messages);
  if (turns[0]?.role !== 'user') yield 'the first message must use the user role';
  if (turns.at(-1)?.role === 'assistant' && !mayEndWithAssistant)
    yield 'this model does not support assistant message prefill';
  for (const [index, turn] of turns.entries())
    for (const problem of turnProblems(turn, turns[index - 1])) yield `messages.${index}: ${problem}`;

  const blocks = promptBlocks(request);
  const lifetimes = [...blocks, request]
    .filter((block) => block.cache_control)
    .map((block) => block.cache_control.ttl ?? '5m');
  if (lifetimes.length > 4) yield 'A maximum of 4 blocks with cache_control may be provided';
  if (lifetimes.includes('5m') && lifetimes.lastIndexOf('1h') > lifetimes.indexOf('5m'))
    yield 'a 1h cache marker follows a 5m one';
  // The last signature covers all the earlier ones.
  const thought = blocks.findLastIndex(({ type }) => type === 'thinking');
  if (thought !== -1 && blocks[thought].signature !== sign(blocks.slice(0, thought)))
    yield 'The block is bound to a different conversation';
}
