import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { providerFor, requestWith } from '../support/asking.ts';

async function serving(answer) {
  const server = createServer(answer);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

const ask = (url) => providerFor({ MUSTER_PROVIDER: 'openai', OPENAI_BASE_URL: url }).reply(requestWith({}));

test('a redirect is not followed, and fails a model call with where it leads', async () => {
  const host = await serving((_, response) => response.writeHead(307, { location: '/elsewhere' }).end());
  expect(await ask(`http://${host}`)).toMatchObject({
    retryable: false,
    message: expect.stringContaining('redirects to /elsewhere'),
  });
});

test('the user and password of a base URL are sent', async () => {
  const host = await serving(({ headers }, response) => response.writeHead(400).end(headers.authorization));
  expect((await ask(`http://ann:p%40ss@${host}`)).message).toContain(`Basic ${btoa('ann:p@ss')}`);
});
