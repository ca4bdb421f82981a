import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { refusalIn, troubleOf } from '../../workers/models/trouble.ts';
import { post } from '../../workspace/network/post.ts';

async function serving(answer) {
  const server = createServer(answer);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test('a redirect is not followed, and fails a model call with where it leads', async () => {
  const baseUrl = await serving((_, response) => response.writeHead(307, { location: '/elsewhere' }).end());
  const { status, headers } = await post(baseUrl, { body: '{}' });
  expect(troubleOf(refusalIn('', status, headers), { provider: 'anthropic', baseUrl }, 'model')).toMatchObject({
    retryable: false,
    message: expect.stringContaining('redirects to /elsewhere'),
  });
});

test('silence ends a request, before its answer and in the middle of it', async () => {
  const url = await serving((request, response) => request.url === '/begins' && response.write('A start'));
  await expect(post(url, {}, 50)).rejects.toThrow('sent nothing');
  await expect(post(`${url}/begins`, {}, 500).then((response) => response.text())).rejects.toThrow('sent nothing');
});
