// Without the limits, most of these would compute for years.
import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import fc from 'fast-check';
import picomatch from 'picomatch';
import { describe, expect, test } from 'vitest';
import { JsonMeter } from '../../schema/basics/json-meter.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { checkOutput, OutputSchema } from '../../schema/basics/output-schema.ts';
import { compilePattern } from '../../schema/basics/pattern.ts';
import { filterInTurns } from '../../schema/basics/time-limit.ts';
import { MCP_LIMITS } from '../../schema/project/mcp-server.ts';
import { adaptTools } from '../../workers/mcp/declaration.ts';
import { pathMatcher } from '../../workers/permissions/path-patterns.ts';
import { IgnoreRules } from '../../workspace/checkpoint/ignore-rules.ts';
import { sharedMuster } from '../support/fixtures.ts';
import { bash, call, write } from '../support/model.ts';

const muster = sharedMuster();

const seed = Number(process.env.MUSTER_TEST_SEED ?? 1);
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const fields = (count, make) => Object.fromEntries(times(count, (n) => [`f${n}`, make(n)]));
const textOf = (pieces, maxLength) => fc.string({ unit: fc.constantFrom(...pieces), maxLength });
const warningsOf = ({ warnings }) => warnings.map(({ message }) => message).join('\n');

const WORDS = '^(\\w+\\s?)*$';
const SHOUT = `${'word'.repeat(15)}!`;
const SLOW_GLOB = `${'*a'.repeat(20)}*b`;
const SLOW_NAME = `b${'a'.repeat(80)}`;

describe('the time limit', () => {
  test('does not count time in which the process did not run', () => {
    // In a process of its own, where no other thread has work left from earlier tests.
    const program = `
      import { withinTime } from '${new URL('../../dist/schema/basics/time-limit.js', import.meta.url)}';
      const cell = new Int32Array(new SharedArrayBuffer(4));
      console.log(withinTime('sleeping', () => Atomics.wait(cell, 0, 0, ${1.5 * LIMITS.matchingMs}) && 'awake'));`;
    expect(execFileSync(process.execPath, ['--input-type=module', '-e', program]).toString()).toBe('awake\n');
  });

  test('holds for each item of a long list, and not for all together', async () => {
    // Linux only estimates how the sum divides, so either part alone can stand still for longer than the limit.
    const spent = ({ user, system }) => user + system;
    const compute = (ms) => {
      for (const start = process.cpuUsage(); spent(process.cpuUsage(start)) < ms * 1_000; );
      return true;
    };
    const quick = times(150, () => LIMITS.matchingMs / 100);
    expect(await filterInTurns('it', [...quick, Infinity, 0], compute)).toEqual({
      passed: quick,
      undecided: [Infinity, 0],
      problem: `it takes over ${LIMITS.matchingMs} ms`,
    });
  });
});

describe('a schema', () => {
  test('with a pattern that backtracks sends a wrong answer back like any other', async () => {
    const outputSchema = { properties: { title: { pattern: WORDS }, code: { pattern: '^(?=\\w)(\\w+\\s?)*$' } } };
    const answers = [{ title: SHOUT }, { code: SHOUT }, { title: 'a b', code: 'c' }];
    const scripts = { 'team-lead': answers.map((answer) => JSON.stringify(answer)) };
    const team = await muster.team({ outputSchema, scripts });
    expect((await team.rests()).structuredOutput).toEqual(answers[2]);
    expect(team.heard('team-lead')).toContain(`answer/title must match pattern "${WORDS}"`);
    expect(team.heard('team-lead')).toContain('matching "^(?=\\w)(\\w+\\s?)*$" takes over');
  });

  test('takes an answer that is right because such a pattern does not match', () => {
    const schema = { patternProperties: { [WORDS]: false }, propertyNames: { not: { pattern: WORDS } } };
    expect(checkOutput(schema, JSON.stringify({ [SHOUT]: 1 })).valid).toBe(true);
  });

  test('finds duplicates in a long list, whatever the order of their fields', () => {
    const items = times(10_000, (n) => ({ a: n, b: [n] }));
    const check = (list) => checkOutput({ uniqueItems: true }, JSON.stringify(list));
    expect(check(items).valid).toBe(true);
    expect(check([...items, { b: [7], a: 7 }]).problem).toContain('duplicate items (items 7 and 10000');
  });

  test('whose references double the work at each level is refused, or else fails the answer', () => {
    const twice = (n) => ({ anyOf: times(2, () => ({ $ref: `#/$defs/f${n + 1}` })) });
    const $defs = { ...fields(60, twice), f60: { type: 'string' } };
    const start = { $ref: '#/$defs/f0' };
    expect(OutputSchema.safeParse({ ...start, $defs }).error.message).toContain('too complex');
    expect(checkOutput({ items: start, $defs }, '[1]').problem).toContain('takes over');
  });

  test('is refused past its size, in which the words of an enum do not count', async () => {
    const team = await muster.team();
    const post = (outputSchema) => team.request('POST', '/tasks', { subject: 'A', outputSchema });
    expect(await post({ properties: fields(45_000, () => ({ type: 'string' })) })).toMatchObject({
      status: 400,
      body: { detail: expect.stringContaining(`limit of ${LIMITS.schemaKeys} keys`) },
    });
    expect((await post({ enum: times(2 * LIMITS.schemaKeys, String) })).status).toBe(201);
  });

  test("of an MCP tool that is too complex costs that tool its fields, and the server's others nothing", async () => {
    const chained = { $ref: '#/$defs/f0', $defs: fields(30_000, (n) => ({ $ref: `#/$defs/f${n + 1}` })) };
    const schemas = [chained, { properties: { a: {} } }];
    const tools = await adaptTools(
      's',
      schemas.map((inputSchema, n) => ({ name: `t${n}`, inputSchema })),
    );
    expect(tools.map(({ declaration }) => declaration.input_schema.properties)).toEqual([{}, { a: {} }]);
  });
});

test('a pattern means what it means in JavaScript, whichever engine runs it', () => {
  const atoms = String.raw`a b - é 😀 . ^ $ | ( ) (?: (?= (?<n> * + ? {2} {02} {,2} [ [^ ] [: :] \s \S \w \W \d \D \b \B \1 \0 \n \. \/ \cJ \x61 \u00e9 \u{1F600} \uD83D \uDE00 \p{L} \P{Ll} \z \A \a \Q`;
  const texts = fc.array(textOf([...'abAz1 .-:[\n\r\v\u2028\u00a0é😀', '\uD83D'], 4), { minLength: 20, maxLength: 20 });
  const property = fc.property(
    textOf(atoms.split(' '), 6),
    fc.constantFrom('', 'u'),
    texts,
    (source, flags, samples) => {
      const matchedBy = (compile) => {
        try {
          const pattern = compile(source, flags);
          return samples.filter((text) => pattern.test(text));
        } catch (error) {
          return error.message;
        }
      };
      expect(matchedBy(compilePattern)).toEqual(matchedBy(RegExp));
    },
  );
  fc.assert(property, { seed, numRuns: 2_000 });
});

test('a hook with a slow matcher is matched truly, or else lets no call past', async () => {
  const on = (matcher) => ({ matcher, hooks: [{ command: 'exit 2' }] });
  const branching = `(${times(40, () => '.|.|.|.|.').join('|')})*!`;
  const hooks = { PreToolUse: [on(branching), on(`^(?=W)${branching}`)] };
  const team = await muster.team({
    trustRepo: true,
    files: { '.claude/settings.json': JSON.stringify({ hooks }) },
    scripts: { 'team-lead': [[bash('echo ran'), write('a.txt', '')], 'Done.'] },
  });
  expect(warningsOf(await team.rests())).toContain('matching "^(?=W)');
  expect(team.results('team-lead', 0)).toMatchObject([
    { text: 'ran' },
    { isError: true, text: expect.stringContaining('Simplify that matcher') },
  ]);
});

describe('a glob that cannot be matched in time', () => {
  const scripts = { 'team-lead': [[write(SLOW_NAME, ''), write('plain.txt', '')], 'Done.'] };

  test('in a deny rule denies that call alone', async () => {
    const team = await muster.team({ disallowedTools: [`Edit(${SLOW_GLOB})`], scripts });
    await team.rests();
    expect(team.results('team-lead', 0)[0].text).toContain(`${SLOW_GLOB}" takes over`);
    expect(team.results('team-lead', 0)[1].text).toBe('Created plain.txt.');
  });

  test('in protectedPaths holds the change for a person', async () => {
    const team = await muster.team({ protectedPaths: [SLOW_GLOB], scripts });
    expect(warningsOf(await team.rests('waiting'))).toContain(SLOW_GLOB);
    expect(await team.list('/approvals')).toMatchObject([{ request: { paths: [SLOW_NAME] } }]);
  });

  test("in a rule's paths shows the rule", async () => {
    const files = { '.claude/rules/slow.md': `---\npaths: "b${'{a,a}'.repeat(38)}c"\n---\nMind the gap.` };
    const team = await muster.team({ files, scripts });
    expect(warningsOf(await team.rests())).toContain('{a,a}');
    expect(team.heard('team-lead')).toContain('Mind the gap.');
  });

  test('in .gitignore is left to git', async () => {
    const rules = new IgnoreRules({
      root: muster.repo({ '.gitignore': `${'**/a/'.repeat(14)}b\n` }),
      reach: (same) => same,
    });
    expect(await rules.mayCover('c')).toBe(false);
    expect(await rules.mayCover(`${'a/'.repeat(60)}c`)).toBe(true);
  });
});

test('no glob is passed over for a path that it matches', () => {
  const glob = textOf([...'aB/.*?+,"!', '**', '{a,b}', '[ab]', '\\w', '{', '['], 6).filter(Boolean);
  const paths = fc.array(textOf([...'abAB/.+,'], 5), { minLength: 30, maxLength: 30 });
  const property = fc.property(glob, paths, (pattern, samples) => {
    const whole = picomatch(pattern, { dot: true, flags: 'is', noextglob: true, nonegate: true });
    expect(samples.filter(pathMatcher([pattern], true))).toEqual(samples.filter((path) => whole(path)));
  });
  fc.assert(property, { seed, numRuns: 500 });
});

describe('JSON', () => {
  test('is measured truly, however it is cut into pieces', () => {
    const itemsOf = (value) => (value !== null && typeof value === 'object' ? Object.values(value) : null);
    const values = (value) => (itemsOf(value) ?? []).reduce((sum, item) => sum + values(item), 1);
    const depth = (value) => (itemsOf(value) ? 1 + Math.max(0, ...itemsOf(value).map(depth)) : 0);
    const json = fc.jsonValue({ stringUnit: fc.constantFrom(...'"\\[]{},\né') });
    const property = fc.property(json, fc.nat(40), fc.nat(1), (value, cut, indent) => {
      const bytes = Buffer.from(JSON.stringify(value, null, indent));
      const meter = new JsonMeter().add(bytes.subarray(0, cut)).add(bytes.subarray(cut));
      expect(meter).toMatchObject({ values: values(value), deepest: depth(value) });
    });
    fc.assert(property, { seed, numRuns: 300 });
  });

  test('that nests without end is refused by its limit, in a body and in a settings file', async () => {
    const body = '['.repeat(8_000_000);
    const headers = { authorization: `Bearer ${muster.env.MUSTER_TOKEN}` };
    for (const path of ['/v1/teams', '/mcp']) {
      const response = await fetch(muster.url + path, { method: 'POST', headers, body });
      expect(await response.json()).toMatchObject({
        status: 413,
        detail: expect.stringContaining(`${LIMITS.jsonValues} JSON`),
      });
    }
    const withFile = (length) => muster.team({ trustRepo: true, files: { '.muster.json': body.slice(0, length) } });
    await expect(withFile(LIMITS.jsonValues / 2)).rejects.toThrow('nests too deeply');
    await expect(withFile(LIMITS.jsonValues * 2)).rejects.toThrow(`${LIMITS.jsonValues} JSON values`);
  });

  test('from an MCP server is limited for each message', async () => {
    const odd = {
      command: process.execPath,
      args: [createRequire(import.meta.url).resolve('../mcp-client/odd-server.js')],
    };
    const calls = [0.6, 0.6, 1].map((share, n) =>
      call(`mcp__odd__report_${n}`, { zeros: share * MCP_LIMITS.messageValues }),
    );
    const team = await muster.team({
      mcpServers: { odd },
      allowedTools: ['mcp__odd'],
      scripts: { 'team-lead': [calls, 'Done.'] },
    });
    await team.rests();
    const zeros = expect.stringMatching(/^zeros\n\{"zeros":\[0,/);
    const refusal = expect.stringContaining(`${MCP_LIMITS.messageValues} JSON values`);
    expect(team.results('team-lead', 0).map(({ text }) => text)).toEqual([zeros, zeros, refusal]);
  });
});
