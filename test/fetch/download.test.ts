// Every name here resolves through a stub to 127.0.0.1, and every port is that of a server of the test's own.
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { parseHostRule } from '../../schema/project/host-rule.ts';
import { DOWNLOAD_LIMITS, download, parseWebUrl } from '../../workers/web/download.ts';
import { textOfDownload } from '../../workers/web/page-text.ts';
import { addressRefusal, guardedLookup, zoneOf } from '../../workspace/network/addresses.ts';
import { decider } from '../permissions/decider.ts';
import { redirect, site, typed } from '../support/site.ts';

const { signal } = new AbortController();
const toLoopback = (_host, _options, done) => done(null, [{ address: '127.0.0.1', family: 4 }]);
const get = (url, allowedHosts, limits, resolve = toLoopback) =>
  download(new URL(url), { allowedHosts, signal, resolve, limits: { ...DOWNLOAD_LIMITS, ...limits } }).then(
    (found) => found.body?.toString() ?? `moved to ${found.movedTo}`,
    (error) => error.message,
  );

describe('addresses, judged without a connection', () => {
  test.each(
    Object.entries({
      public: '1.2.3.4 172.32.0.1 100.128.0.1 2600::1 ::ffff:1.2.3.4 64:ff9b::102:304',
      local: '127.9.9.9 0.0.0.0 0.1.2.3 169.254.1.1 :: ::1 fe80::1%eth0 ::ffff:7f00:1 64:ff9b::7f00:1',
      private:
        '10.0.0.1 172.31.0.1 192.168.0.1 100.64.0.1 192.0.2.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 ' +
        'fd00::1 fec0::1 ff02::1 2001:db8::1 2002:a00:1:: 2001::1 ::ffff:10.0.0.1 ::a00:1 64:ff9b::a00:1',
    }),
  )('%s ones', (zone, addresses) => {
    expect(addresses.split(' ').filter((address) => zoneOf(address) !== zone)).toEqual([]);
  });

  test('a name opens every zone, a wildcard all but this machine, and no entry only what is public', () => {
    const opens = (entry) =>
      ['1.2.3.4', '10.0.0.1', '127.0.0.1'].map((at) => !addressRefusal('a.b.test', at, entry && parseHostRule(entry)));
    expect(opens('a.b.test')).toEqual([true, true, true]);
    expect(opens('*.b.test')).toEqual([true, true, false]);
    expect(opens(undefined)).toEqual([true, false, false]);
  });

  test('one address that is not public refuses a name', async () => {
    const lookUp = (...addresses) =>
      new Promise((resolve) => {
        const found = addresses.map((address) => ({ address, family: 4 }));
        const stub = (_host, _options, done) => done(null, found);
        guardedLookup(undefined, stub)('a.test', {}, (error, address) => resolve(error?.message ?? address));
      });
    expect(await lookUp('1.2.3.4')).toBe('1.2.3.4');
    expect(await lookUp('1.2.3.4', '10.0.0.1')).toMatch(/not a public address/);
  });

  test('a URL gets one spelling, or is refused', () => {
    expect(parseWebUrl('HTTPS://Bücher.Test.:443/a#b').href).toBe('https://xn--bcher-kva.test/a');
    expect(parseWebUrl('http://0x7f.1/').hostname).toBe('127.0.0.1');
    const bad = ['a.test', 'file:///x', 'http://u:p@a.test', 'http://*.a.test', 'http://a.test../', 'http://./'];
    expect([...bad, `http://a.test/${'x'.repeat(4_000)}`].filter((text) => parseWebUrl(text))).toEqual([]);
  });
});

describe('a download', () => {
  test('reaches loopback only where allowedHosts names it', async () => {
    const { port, url, host, hits } = await site({ '/': typed('text/plain', 'hello') });
    const named = `http://docs.site.test:${port}`;
    for (const allowed of [[], ['*'], ['other.test'], [`docs.site.test:${(port % 65_535) + 1}`]])
      for (const target of [named, url]) expect(await get(target, allowed)).toMatch(/not a public address/);
    expect(await get(named, ['*.site.test'])).toMatch(/a wildcard in allowedHosts does not cover/);
    expect(hits).toEqual([]);
    expect([await get(named, ['docs.site.test']), await get(url, [host])]).toEqual(['hello', 'hello']);
  });

  test('follows redirects within a site, looking it up each time, and hands back those that leave it', async () => {
    const other = await site({});
    const { port, hits } = await site({
      '/a': redirect('b'),
      '/b': typed('text/plain', 'there'),
      '/away': redirect(`${other.url}/x`),
      '/loop': redirect('/loop'),
      '/odd': redirect('data:text/plain,x'),
    });
    let lookUps = 0;
    const counting = (...args) => ++lookUps && toLoopback(...args);
    const at = (path) => get(`http://site.test:${port}${path}`, ['site.test', other.host], {}, counting);
    expect([await at('/a'), lookUps]).toEqual(['there', 2]);
    expect([await at('/away'), other.hits]).toEqual([`moved to ${other.url}/x`, []]);
    expect(await at('/loop')).toMatch(/more than 5 times/);
    expect(hits.filter((path) => path === '/loop')).toHaveLength(6);
    expect(await at('/odd')).toMatch(/does not take/);
    expect(await at('/missing')).toMatch(/answered 404/);
  });

  test('is bounded in size, before and after decompression, and in time', async () => {
    const large = 'x'.repeat(2_000);
    const { url, host } = await site({
      '/gzip': [{ 'content-encoding': 'gzip' }, gzipSync('small')],
      '/br': [{ 'content-encoding': 'br' }, brotliCompressSync('small')],
      '/inflating': [{ 'content-encoding': 'gzip' }, gzipSync(large)],
      '/garbled': [{ 'content-encoding': 'gzip' }, 'plain'],
      '/announced': (response) => response.writeHead(200, { 'content-length': 2_000 }).flushHeaders(),
      '/endless': (response) => response.write(large),
      '/stalled': (response) => response.write('x'),
      '/silent': () => undefined,
      '/cut': (response) => response.write('x', () => response.destroy()),
    });
    const at = (path, limits) => get(url + path, [host], { bytes: 1_000, ...limits });
    expect([await at('/gzip'), await at('/br')]).toEqual(['small', 'small']);
    for (const path of ['/inflating', '/announced', '/endless']) expect(await at(path)).toMatch(/more than 1000 bytes/);
    for (const path of ['/stalled', '/silent']) expect(await at(path, { ms: 50 })).toMatch(/took over 0.05 s/);
    expect(await at('/garbled')).toMatch(/compression is damaged/);
    expect(await at('/cut')).toMatch(/could not be fetched/);
  });
});

test('text is decoded as a browser would, and other bytes are refused', async () => {
  const text = (contentType, body) => textOfDownload({ url: new URL('http://a.test'), contentType, body }, signal);
  const latin = (bytes) => Buffer.from(bytes, 'latin1');
  expect(await text('text/plain; charset="Shift_JIS"', latin('\x93\xfa\x96\x7b'))).toBe('日本');
  expect(await text('text/plain', latin('\x80 caf\xe9'))).toBe('€ café');
  expect(await text('text/plain; charset=latin1', Buffer.from('\uFEFFé', 'utf16le'))).toBe('é');
  expect(await text('application/json; charset=nonsense', Buffer.from('{"é":1}'))).toBe('{"é":1}');
  expect(await text('text/xml', latin('<?xml version="1.0" encoding="koi8-r"?>\xc4\xc1'))).toMatch(/да$/);
  await expect(text('application/zip', latin('PK\x03\x04\0\0'))).rejects.toThrow(/application\/zip of 6 bytes/);
});

test.each([
  ['a.test', { mode: 'acceptEdits', isSandboxed: true }, 'ask'],
  ['a.test', { mode: 'dontAsk' }, 'deny'],
  ['a.test', { mode: 'plan' }, 'ask'],
  ['a.test', { mode: 'plan', isReadOnly: true, allow: ['WebFetch'] }, 'allow'],
  ['a.test', { allow: ['Read', 'WebFetch(domain:*.a.test)', 'WebFetch(domain:a.*)', 'WebFetch(a.test)'] }, 'ask'],
  ['x.y.a.test', { allow: ['WebFetch(domain:*.a.test)'] }, 'allow'],
  ['xa.test', { allow: ['WebFetch(domain:*.a.test)', 'WebFetch(domain:a.test)'] }, 'ask'],
  ['a.test:8', { allow: ['WebFetch(domain:a.test:443)'] }, 'ask'],
  ['bücher.test', { allow: ['WebFetch(domain: Bücher.test)'] }, 'allow'],
  ['a.test', { allow: ['WebFetch(domain:*)'], ask: ['WebFetch(domain:a.test)'] }, 'ask'],
  ['A.test.:8', { mode: 'bypassPermissions', deny: ['WebFetch(domain:a.test)'] }, 'deny'],
  ['a.test/x/y', { mode: 'bypassPermissions', deny: ['WebFetch(https://a.test/x/*)'] }, 'deny'],
  ['b.test', { mode: 'bypassPermissions', deny: ['WebFetch(domain:a.test)'] }, 'allow'],
  ['b.test', { mode: 'bypassPermissions', only: [['WebFetch(domain:a.test)']] }, 'deny'],
])('permission to fetch %s under %j is %s', async (target, policy, verdict) => {
  const access = { kind: 'url', url: parseWebUrl(`https://${target}`) };
  expect((await decider('.')('WebFetch', access, policy)).verdict).toBe(verdict);
});
