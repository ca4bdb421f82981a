import fc from 'fast-check';
import { expect, test } from 'vitest';
// The built files, since a thread cannot load TypeScript.
import { interpret } from '../../dist/workers/scripts/interpreter.js';
import { replay } from '../../dist/workers/scripts/replay.js';
import { WORKFLOW_LIMITS } from '../../schema/agents/workflow.ts';

const inThread = (script, limits, signal = new AbortController().signal) =>
  replay({ script, answers: [] }, signal, { ...WORKFLOW_LIMITS, ...limits });
const run = (script, answers = [], args) =>
  interpret({
    script,
    args,
    answers: answers.map(([position, value]) => ({ position, json: JSON.stringify(value) })),
    limits: WORKFLOW_LIMITS,
  });
const promptsOf = ({ calls }) => calls.map((call) => JSON.parse(call).prompt);

test('a script with a byte-order mark, CRLF and comments gets its meta and args, and returns', async () => {
  const script = `\uFEFF// A note\r\nexport const meta = { name: 'é' };\r\nconsole.log(meta.name, args);\r\nreturn await args.text; // end`;
  expect(await run(script, [], { text: 'a\0😀\uD800' })).toEqual({
    meta: '{"name":"é"}',
    calls: [],
    notes: [{ kind: 'log', text: 'é {"text":"a\\u0000😀\\ud800"}' }],
    returned: '"a\\u0000😀\\ud800"',
  });
});

test('a pipeline moves each item on by itself, and a null or a throw ends only that item', async () => {
  const script = `return pipeline(['a', 'b', 'c'], (item) => agent(item), (found, item, index) => agent(found.text.trim() + item + index))`;
  expect(promptsOf(await run(script, [[2, { text: 'C' }]]))).toEqual(['a', 'b', 'c', 'Cc2']);
  const whole = await run(script, [
    [2, { text: 'C' }],
    [0, null],
    [1, {}],
    [3, 'done'],
  ]);
  expect(whole.returned).toBe('[null,null,"done"]');
  expect(whole.notes).toEqual([{ kind: 'log', text: expect.stringMatching(/TypeError.*line 1/) }]);
});

test('in whatever order answers come, a replay repeats the calls of the one before', async () => {
  const script = `let n = 0; return pipeline([1, 2, 3], (item) => agent('first ' + item), (answer) => agent(answer + ' as ' + n++))`;
  const order = fc.array(fc.nat(), { minLength: 6, maxLength: 6 });
  const property = fc.asyncProperty(order, async (picks) => {
    const answers = [];
    let trace = await run(script);
    for (const pick of picks) {
      const open = [...trace.calls.keys()].filter((position) => !answers.some(([done]) => done === position));
      const position = open[pick % open.length];
      answers.push([position, `(${promptsOf(trace)[position]})`]);
      const next = await run(script, answers);
      expect(next.calls.slice(0, trace.calls.length)).toEqual(trace.calls);
      trace = next;
    }
    expect(JSON.parse(trace.returned)).toEqual([1, 2, 3].map((item) => expect.stringContaining(`((first ${item}) as`)));
  });
  await fc.assert(property, { seed: 7, numRuns: 5 });
});

test('nothing of the host is in reach', async () => {
  const names = ['process', 'require', 'fetch', 'setTimeout', 'performance', 'WebAssembly', 'std', 'os', 'send'];
  const script = `return [args.map((name) => agent.constructor('return typeof ' + name)()), await import('node:fs').catch(() => 'refused')]`;
  expect(JSON.parse((await run(script, [], names)).returned)).toEqual([names.map(() => 'undefined'), 'refused']);
});

test.each([
  ['a syntax error', 'log(1);\nconst = 2;', /SyntaxError.*line 2/],
  ['a throw', '\n\nnull.field', /TypeError.*line 3/],
  ['the clock', 'Date.now()', /has no Date/],
  ['randomness', 'Math.random()', /has no random/],
  ['a circular return value', 'const a = {}; a.a = a; return a', /circular/],
  ['too many agents', 'for (;;) agent("Go")', /limit of 200 times/],
  ['too much output', 'return "x".repeat(9e6)', /over the limit of 8000000 characters/],
])('%s ends a script, with the cause', async (_, script, cause) => {
  expect((await run(script)).error).toMatch(cause);
});

test('a flood of log lines is cut off, and the script goes on', async () => {
  const { notes, returned } = await run('for (let i = 0; i < 600; i++) log("x".repeat(2000)); return 1');
  expect([notes.length, notes[0].text.length, notes.at(-1).text, returned]).toEqual([
    501,
    1000,
    'Later log lines and phases are left out.',
    '1',
  ]);
});

test.concurrent.each([
  ['a loop that catches everything', 'for (;;) try { for (;;); } catch {}', { steps: 1e5 }, /limit of 100000 steps/],
  ['a loop of promises', 'for (;;) await parallel([])', { steps: 1e5 }, /100000 steps/],
  ['a slow built-in', 'const s = "a".repeat(1e7); for (;;) s.indexOf("ab")', { wallMs: 300 }, /limit of 0.3 s/],
  ['large values', 'const all = []; for (;;) all.push(new Uint8Array(1e6))', { memoryMiB: 20 }, /20 MiB/],
  ['small values', 'let list; for (;;) list = { list }', { memoryMiB: 20 }, /20 MiB/],
  ['recursion', 'const down = () => down() + 1; down()', {}, /stack/],
  ['recursion in the parser', 'eval("[".repeat(1e6))', {}, /stack/],
])('%s meets a limit', async (_, script, limits, cause) => {
  expect((await inThread(script, limits)).error).toMatch(cause);
});

test('the event loop runs while a script does, and can end it', async () => {
  const unbounded = { steps: Number.POSITIVE_INFINITY };
  await expect(inThread('for (;;);', unbounded, AbortSignal.timeout(300))).rejects.toMatchObject({
    name: 'TimeoutError',
  });
});
