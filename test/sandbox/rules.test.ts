import dns from 'node:dns';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { AllowedHost } from '../../schema/project/allowed-host.ts';
import { parseHostRule } from '../../schema/project/host-rule.ts';
import { ruleFor } from '../../workspace/network/host-rules.ts';
import { withFileBeneath } from '../../workspace/paths/beneath.ts';
import { portForwardsFor } from '../../workspace/sandbox/bubblewrap/port-forwards.ts';
import { allowedRoutes } from '../../workspace/sandbox/bubblewrap/routes.ts';
import { findToolchains } from '../../workspace/sandbox/bubblewrap/toolchains.ts';
import { writeFiles } from '../support/git.ts';

test('an allowed host is a name, a wildcard or an address, with or without a port', () => {
  const isValid = (text) => AllowedHost.safeParse(text).success;
  const good = ['*', 'a.test', '*.A.test', 'localhost:5432', '*.a.test:8443', '10.0.0.1', '[::1]:80', 'my_db:1'];
  const bad = ['', 'https://a.test', 'a.test/x', 'a.test:0', 'a.test:65536', 'a*.test', '*.*', 'a b', '*.0.1', 'a\n'];
  expect(good.filter(isValid)).toEqual(good);
  expect(bad.filter(isValid)).toEqual([]);
});

test('with public hosts in reach, a route leads to a private one only by a rule', async () => {
  // Routes are only chosen here. Nothing is looked up or connected to.
  const names = { 'public.test': '8.8.8.8', 'inner.test': '10.0.0.1', 'named.test': '10.0.0.1', localhost: '::1' };
  const lookup = vi
    .spyOn(dns, 'lookup')
    .mockImplementation((name, _, done) => done(null, names[name] ? [{ address: names[name] }] : []));
  onTestFinished(() => lookup.mockRestore());
  const reach = { rules: [parseHostRule('named.test:80')], reachesPublic: true };
  const open = ['public.test', '8.8.8.8', 'named.test'];
  const closed = ['inner.test', 'localhost', '127.0.0.1', '0.0.0.0', '192.168.0.1', '169.254.0.1', '::ffff:7f00:1'];
  closed.push('localhost.', 'a.localhost', 'neighbour');
  for (const proxy of [null, new URL('http://proxy.test')]) {
    const route = allowedRoutes(reach, () => proxy, vi.fn());
    const routes = await Promise.allSettled([...open, ...closed].map((host) => route('http', { host, port: 80 })));
    expect(routes.map(({ reason }) => reason?.status)).toEqual([
      ...open.map(() => undefined),
      ...closed.map(() => 403),
    ]);
  }

  const direct = await allowedRoutes(reach, () => null, vi.fn())('http', { host: 'public.test', port: 80 });
  names['public.test'] = '127.0.0.1';
  await expect(promisify(direct.lookup)('public.test', {})).rejects.toThrow('not a public address');
});

test.each([
  ['a.test', 'a.test', 8080, true],
  ['a.test', 'b.a.test', 443, false],
  ['*.a.test', 'c.b.a.test', 443, true],
  ['*.a.test', 'a.test', 443, false],
  ['*.a.test', 'not-a.test', 443, false],
  ['a.test:80', 'a.test', 80, true],
  ['a.test:80', 'a.test', 443, false],
  ['localhost:5432', '[::1]', 5432, true],
])('%s covers %s:%i: %s', (rule, host, port, isCovered) => {
  expect(ruleFor([parseHostRule(rule)], host, port) !== undefined).toBe(isCovered);
});

test('a name without a port has the web ports forwarded, and what cannot be forwarded has none', () => {
  const forwards = portForwardsFor(
    ['a.test', 'a.test:443', '*.b.test:22', '10.0.0.1:22', 'localhost'].map(parseHostRule),
  );
  expect(forwards.map(({ host, port }) => `${host}:${port}`)).toEqual(['a.test:80', 'a.test:443']);
});

function scratch() {
  const dir = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'muster-test-')));
  onTestFinished(() => fs.rmSync(dir, { recursive: true }));
  return dir;
}

test('a toolchain is shown when the home lies in a system folder, but never from the data directory', () => {
  const usr = scratch();
  writeFiles(usr, { 'bin/a': '', 'me/node/bin/a': '', 'me/node/lib/a': '', 'me/node/etc/a': '', 'me/data/bin/a': '' });
  const searchPath = `.:${usr}/bin:${usr}/me/node/bin:${usr}/me/data/bin`;
  const { paths } = findToolchains({ searchPath, home: `${usr}/me`, dataDir: `${usr}/me/data` }, [usr]);
  expect(paths).toEqual([`${usr}/me/node/bin`, `${usr}/me/node/lib`]);
});

test('a file beneath a folder is never opened through a link', async () => {
  const dir = scratch();
  const root = join(dir, 'root');
  writeFiles(dir, { 'root/kept': '', 'outside/file': 'untouched' });
  fs.symlinkSync('../outside', join(root, 'folder'));
  fs.symlinkSync('../outside/file', join(root, 'file'));
  const write = (path) => withFileBeneath(root, `${root}/${path}`, { to: 'replace' }, (file) => file.writeFile('new'));

  for (const path of ['file', 'folder/file', 'folder/deeper/file', '../outside/file'])
    await expect(write(path)).rejects.toThrow(/ELOOP|ENOTDIR|is not under/);
  expect(fs.readdirSync(join(dir, 'outside'))).toEqual(['file']);
  expect(fs.readFileSync(join(dir, 'outside/file'), 'utf8')).toBe('untouched');
  await write('a/b/c');
  expect(fs.readFileSync(join(root, 'a/b/c'), 'utf8')).toBe('new');
});
