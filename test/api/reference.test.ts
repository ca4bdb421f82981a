// /openapi.json as a reference for people: every field is explained, and the examples are true.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { beforeAll, expect, test } from 'vitest';
import { EXAMPLES } from '../../schema/api/examples/index.ts';
import { API } from '../../schema/api/routes/index.ts';
import { curlOf } from '../../web/reference/curl.ts';
import { routesOf } from '../../web/reference/document.ts';
import { TOOLS } from '../../workers/tools/index.ts';
import { TOKEN } from '../support/deployment.ts';
import { sharedMuster } from '../support/fixtures.ts';

const muster = sharedMuster();
let [document, routes] = [];
beforeAll(async () => {
  document = await muster.ok('GET', '/openapi.json');
  routes = routesOf(document);
});

const dataIn = (stream) => JSON.parse(/^data: (.*)/m.exec(stream)[1]);
const partsOf = (schema) => [schema.allOf, schema.anyOf, schema.oneOf].flatMap((parts) => parts ?? []);
const payloadsOf = ({ requestBody, responses }) =>
  [requestBody, ...Object.values(responses)].flatMap((payload) => Object.values(payload?.content ?? {}));

/** Each property at any depth, with its path. */
function* fieldsIn(schema, path) {
  for (const [name, field] of Object.entries(schema.properties ?? {})) {
    yield [`${path}.${name}`, field];
    yield* fieldsIn(field, `${path}.${name}`);
  }
  for (const inner of [schema.items, schema.additionalProperties, ...partsOf(schema)])
    if (inner) yield* fieldsIn(inner, path);
}

test('every property and parameter has a description', () => {
  const { schemas } = document.components;
  const isDescribed = (schema) =>
    schema.$ref
      ? isDescribed(schemas[schema.$ref.split('/').at(-1)])
      : /\w.*\.$/s.test(schema.description ?? '') || partsOf(schema).some(isDescribed);
  const fields = [
    ...Object.entries(schemas).flatMap(([name, schema]) => [...fieldsIn(schema, name)]),
    ...routes.flatMap((route) => [
      ...(route.parameters ?? []).map(({ name, schema }) => [`${route.id}(${name})`, schema]),
      ...payloadsOf(route).flatMap(({ schema }) => [...fieldsIn(schema, route.id)]),
    ]),
  ];
  expect(fields.length).toBeGreaterThan(1_000);
  expect(fields.filter(([, field]) => !isDescribed(field)).map(([path]) => path)).toEqual([]);
});

test("those descriptions stay out of models' tools", async () => {
  const headers = { accept: 'application/json, text/event-stream', 'content-type': 'application/json' };
  const { body } = await muster.request('POST', '/mcp', { jsonrpc: '2.0', id: 1, method: 'tools/list' }, headers);
  const described = (name, schema) =>
    [...fieldsIn(schema, name)].flatMap(([path, field]) => (field.description ? [path] : []));
  expect(TOOLS.flatMap(({ declaration }) => described(declaration.name, declaration.input_schema))).toEqual([]);
  const overMcp = dataIn(body).result.tools.flatMap(({ name, inputSchema }) => described(name, inputSchema));
  expect(overMcp.filter((path) => !path.startsWith('TeamCreate.'))).toEqual([]);
  expect(overMcp).toContain('TeamCreate.review');
  expect(overMcp).not.toContain('TeamCreate.verify');
});

test('every JSON body and required parameter has an example, and each example fits its schema', () => {
  const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema(document, 'api');
  const problemsOf = (schema, value) => {
    const validate = ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/components', '"api#/components')));
    return validate(value) ? [] : validate.errors;
  };
  for (const route of routes) {
    for (const [type, { example }] of Object.entries(route.requestBody?.content ?? {}))
      if (type.endsWith('json')) expect(example, route.id).toBeDefined();
    for (const { schema, example } of payloadsOf(route))
      if (example !== undefined) expect(problemsOf(schema, example), route.id).toEqual([]);
    for (const { name, schema, required } of route.parameters ?? [])
      if (required) expect(problemsOf(schema, schema.example), `${route.id}(${name})`).toEqual([]);
  }
  // The server's own validation also has the rules that JSON Schema cannot state.
  for (const [operation, { body }] of Object.entries(EXAMPLES))
    expect(API[operation].body?.safeParse(body).error, operation).toBeUndefined();
});

test('the curl commands work in a shell as they are shown', async () => {
  const team = await muster.team({ name: 'docs' });
  await team.post('/agents', { name: 'ann', external: true });
  async function run(id) {
    const command = curlOf(
      routes.find((route) => route.id === id),
      muster.url,
    );
    const env = { PATH: process.env.PATH, HOME: muster.env.HOME };
    const { stdout } = await promisify(execFile)('bash', ['-c', `muster() { echo ${TOKEN}; }\n${command}`], { env });
    return stdout.startsWith('{') ? JSON.parse(stdout) : stdout;
  }
  const apartFromTimes = ({ createdAt, updatedAt, ...rest }) => rest;
  for (const id of ['createTask', 'getTask', 'claimTask'])
    expect(apartFromTimes(await run(id)), id).toEqual(apartFromTimes(EXAMPLES[id].answer));
  expect(await run('updateTask')).toMatchObject(EXAMPLES.updateTask.body);
  expect(await run('sendMessage')).toMatchObject({ recipients: ['ann'] });
  expect(await run('createMailSchedule')).toMatchObject(EXAMPLES.createMailSchedule.body);
  expect(dataIn(await run('mcp')).result.tools).not.toEqual([]);
  expect(await run('listGitRefs')).toContain('refs/heads/muster/docs');
  expect(await run('stopTeam')).toMatchObject({ status: 'stopped' });
});
