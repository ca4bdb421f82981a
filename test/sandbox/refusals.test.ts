import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { httpProxy } from '../../workspace/network/http-proxy.ts';
import { allowedRoutes } from '../../workspace/sandbox/bubblewrap/routes.ts';
import { listen } from '../environment/support.ts';
import { writeFiles } from '../support/git.ts';

test('npm gives up on a refused registry, even with more downloads than connections', async ({ signal }) => {
  const refused = [];
  const routes = allowedRoutes(
    { rules: [], reachesPublic: false },
    () => null,
    (to) => refused.push(to),
  );
  const proxy = await listen(httpProxy(routes));
  const cwd = mkdtempSync(join(tmpdir(), 'muster-test-'));
  onTestFinished(() => {
    proxy.close();
    rmSync(cwd, { recursive: true });
  });
  const names = Array.from({ length: 60 }, (_, index) => `package-${index}`);
  const dependencies = Object.fromEntries(names.map((name) => [name, '1.0.0']));
  const locked = names.map((name) => [
    `node_modules/${name}`,
    { version: '1.0.0', resolved: `https://registry.test/${name}.tgz` },
  ]);
  writeFiles(cwd, {
    'package.json': JSON.stringify({ dependencies }),
    'package-lock.json': JSON.stringify({
      lockfileVersion: 3,
      packages: { '': { dependencies }, ...Object.fromEntries(locked) },
    }),
    '.npmrc': 'registry=https://registry.test\naudit=false\nfetch-retries=0\nupdate-notifier=false\n',
  });
  const env = { PATH: process.env.PATH, HOME: cwd, HTTPS_PROXY: `http://127.0.0.1:${proxy.port}` };
  await expect(promisify(execFile)('npm', ['ci'], { cwd, env, signal, killSignal: 'SIGKILL' })).rejects.toMatchObject({
    code: 1,
  });
  expect(new Set(refused)).toEqual(new Set(['registry.test:443']));
});
