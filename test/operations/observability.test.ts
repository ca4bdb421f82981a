import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { traceProtocolOf } from '../../cli/daemon/tracing.ts';
import { TOKEN } from '../support/deployment.ts';
import { ownMuster } from '../support/fixtures.ts';
import { bash, call, MODEL_KEY, write } from '../support/model.ts';

async function startCollector() {
  const collector = { batches: [] };
  const server = createServer(async (request, response) => {
    collector.batches.push({ path: request.url, key: request.headers['x-key'], ...(await json(request)) });
    response.writeHead(200, { 'content-type': 'application/json' }).end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(collector, { url: `http://127.0.0.1:${server.address().port}` });
}

const plain = (attributes) => Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

test('logs, metrics and spans say who did what, and hold no secret and no text', async () => {
  const collector = await startCollector();
  const env = {
    MUSTER_LOG_LEVEL: 'debug',
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_EXPORTER_OTLP_HEADERS: 'x-key=collector-key',
    OTEL_SERVICE_NAME: 'night-shift',
  };
  const muster = await (await ownMuster({ env })).start();
  const team = await muster.team({
    name: 'seen',
    prompt: 'A private prompt',
    verify: 'true',
    env: { KEY: 'a-team-secret' },
    scripts: {
      'team-lead': [[write('a.txt', 'private text'), bash('echo $KEY'), call('Read', { file_path: 'none' })], 'Done.'],
    },
  });
  const { costUsd } = await team.rests();
  const answer = await team.request('GET', '/agents/nobody?wait=private', undefined, { 'x-request-id': 'mine-1' });
  expect(answer.headers.get('x-request-id')).toBe('mine-1');
  const metrics = await muster.ok('GET', '/metrics');
  for (const line of [
    `muster_cost_usd{model="claude-opus-5-6"} ${costUsd}`,
    'muster_tokens{model="claude-opus-5-6",kind="output"} 20',
    'muster_merges{status="landed"} 1',
    'muster_workers 1',
  ])
    expect(metrics.split('\n')).toContain(line);

  const processes = [...new Set([muster.worker, muster.server])];
  for (const child of processes) await child.kill('SIGTERM');
  const logged = processes.map(({ stderr }) => stderr).join('');
  const lines = logged
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const expectLine = (fields) => expect(lines).toContainEqual(expect.objectContaining(fields));
  expectLine({
    requestId: 'mine-1',
    team: 'seen',
    agent: 'nobody',
    route: '/v1/teams/:team/agents/:agent',
    status: 400,
  });
  expectLine({
    msg: 'tool.finished',
    team: 'seen',
    agent: 'team-lead',
    data: expect.objectContaining({ name: 'Bash' }),
  });
  expectLine({ msg: 'team.status', level: 30, data: { status: 'completed' } });

  const [{ path, key, resourceSpans }] = collector.batches;
  expect([path, key, plain(resourceSpans[0].resource.attributes)['service.name']]).toEqual([
    '/v1/traces',
    'collector-key',
    'night-shift',
  ]);
  const spans = collector.batches.flatMap(({ resourceSpans }) => resourceSpans[0].scopeSpans[0].spans);
  const named = (name) => spans.find((span) => span.name === name);
  expect(plain(named('chat claude-opus-5-6').attributes)).toMatchObject({
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': 'anthropic',
    'gen_ai.agent.name': 'team-lead',
    'gen_ai.usage.input_tokens': 100,
    'gen_ai.usage.output_tokens': 10,
  });
  const [written, unread] = [named('execute_tool Write'), named('execute_tool Read')];
  expect(spans.find(({ spanId }) => spanId === written.parentSpanId).name).toBe('invoke_agent team-lead');
  expect([written.status.code, unread.status.code]).toEqual([0, 2]);

  for (const secret of [TOKEN, MODEL_KEY, 'a-team-secret', 'private'])
    expect(logged + metrics + JSON.stringify(spans)).not.toContain(secret);
});

test('the standard variables switch tracing on and off', () => {
  const on = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:4318' };
  const settings = [
    {},
    on,
    { OTEL_TRACES_EXPORTER: 'otlp' },
    { ...on, OTEL_SDK_DISABLED: 'TRUE' },
    { ...on, OTEL_TRACES_EXPORTER: 'none' },
  ];
  expect(settings.map(traceProtocolOf)).toEqual([null, 'http/protobuf', 'http/protobuf', null, null]);
  expect(traceProtocolOf({ ...on, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' })).toBe('grpc');
});
