import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { commandEnvironment, NO_RETRIES, UNATTENDED } from '../../workspace/environment/command-environment.ts';
import { PASSED } from '../../workspace/environment/names.ts';
import { readUserSettings } from '../../workspace/environment/read.ts';
import { proxyChooser, requestThrough, tunnelThrough } from '../../workspace/network/machine-proxy.ts';
import { writeFiles } from '../support/git.ts';
import { companyProxy, listen } from './support.ts';

async function read(files, env = {}) {
  const home = mkdtempSync(join(tmpdir(), 'muster-test-'));
  writeFiles(home, files);
  const warnings = [];
  const settings = await readUserSettings({ HOME: home, ...env }, (message) => warnings.push(message));
  onTestFinished(() => {
    settings.close();
    rmSync(home, { recursive: true });
  });
  return { ...settings, home, warnings };
}

test('the manual names every variable that is set or passed on', () => {
  const manual = readFileSync(new URL('../../docs/environment.md', import.meta.url), 'utf8');
  const names = [...Object.values(PASSED).flat(), ...Object.keys({ ...UNATTENDED, ...NO_RETRIES })];
  expect(names.filter((name) => !manual.includes(`\`${name}\``) && !manual.includes(`\`${name}=`))).toEqual([]);
});

test('a user who has set nothing gets nothing but a home, a locale and what keeps programs from waiting', async () => {
  const settings = await read(
    {},
    { PATH: '/bin', CI: '1', FORCE_COLOR: '1', NODE_OPTIONS: '-r x', GH_TOKEN: 'secret' },
  );
  expect(commandEnvironment(settings, 'unconfined', '/h', {})).toEqual({
    PATH: '/bin',
    HOME: '/h',
    LANG: 'C.UTF-8',
    ...UNATTENDED,
  });
});

test.for(['LANG', 'LC_ALL', 'LC_CTYPE'])("the user's %s is the only locale", async (name) => {
  const settings = await read({}, { PATH: '/bin', [name]: 'C' });
  expect(commandEnvironment(settings, 'unconfined', '/h', {})).toEqual({
    [name]: 'C',
    PATH: '/bin',
    HOME: '/h',
    ...UNATTENDED,
  });
});

test('variables lose their credentials, and a private network has no proxy of the machine', async () => {
  const settings = await read(
    {},
    {
      GOPROXY: 'https://me:s@cret@a.test,https://secret@b.test|direct',
      PIP_FIND_LINKS: '/srv/wheels',
      SSL_CERT_DIR: '/a:/b',
      ALL_PROXY: 'socks5://me:secret@c.test:1080',
      https_proxy: 'proxy.test:3128',
      CARGO_HOME: '/cargo',
      MAVEN_OPTS: '-Xmx1g -Djavax.net.ssl.trustStore=/c.jks -Dhttps.proxyHost=p -Dhttps.proxyPassword=secret',
    },
  );
  expect(JSON.stringify(settings)).not.toMatch(/cret/);
  expect(settings.paths.toSorted()).toEqual(['/a', '/b', '/c.jks', '/srv/wheels']);
  expect(commandEnvironment(settings, 'unconfined', '/h', {})).toMatchObject({
    GOPROXY: 'https://a.test,https://b.test|direct',
    ALL_PROXY: 'socks5://c.test:1080',
    https_proxy: 'proxy.test:3128',
    CARGO_HOME: '/cargo',
    MAVEN_OPTS: '-Djavax.net.ssl.trustStore=/c.jks -Dhttps.proxyHost=p',
  });
  const confined = commandEnvironment(settings, 'private', '/h', { PIP_RETRIES: '2' });
  expect(confined).toMatchObject({ MAVEN_OPTS: '-Djavax.net.ssl.trustStore=/c.jks', PIP_RETRIES: '2' });
  expect(Object.keys(confined).filter((name) => /^(all|https)_proxy|CARGO_HOME/i.test(name))).toEqual([]);
});

test.for([
  [
    '.npmrc',
    `\uFEFFregistry = https://me:secret@m.test/\r\n; registry=old\r\n@co:registry="https://\${HOST}/\${A_TOKEN}"\r\n//m.test/:_authToken=secret\r\n_auth=secret\r\nprefix=/x`,
    `registry=https://m.test/\n@co:registry="https://co.test/\${A_TOKEN}"\n`,
  ],
  [
    '.yarnrc',
    '# secret\nregistry "https://m.test"\n"@co:registry" "https://n.test"\n',
    'registry "https://m.test"\n"@co:registry" "https://n.test"\n',
  ],
  [
    '.yarnrc.yml',
    'npmAuthToken: secret\nnpmScopes:\n  co:\n    npmRegistryServer: https://m.test\n    npmAuthToken: secret\n',
    'npmScopes:\n  co:\n    npmRegistryServer: https://m.test\n',
  ],
  [
    '.config/pip/pip.conf',
    '[global]\ntimeout = 9\nindex-url: https://me:secret@m.test/simple\nextra-index-url =\n  https://a.test\n  # old\n  https://secret@b.test\n[install]\n  user = true\n  trusted-host =\n    m.test:8080\n',
    '[global]\nindex-url=https://m.test/simple\nextra-index-url=https://a.test https://b.test\n[install]\ntrusted-host=m.test:8080\n',
  ],
  [
    '.config/uv/uv.toml',
    'publish-token = "secret"\n[[index]]\nurl = "https://me:secret@m.test"\ndefault = true\n',
    '[[index]]\nurl = "https://m.test"\ndefault = true\n',
  ],
  [
    '.cargo/config.toml',
    '[source.crates-io]\nreplace-with = "co"\n[registries]\nco = { index = "sparse+https://m.test/", token = "secret" }\n[build]\njobs = 1\n',
    '[source.crates-io]\nreplace-with = "co"\n\n[registries.co]\nindex = "sparse+https://m.test/"\n',
  ],
  ['.config/go/env', 'GOPROXY=https://me:secret@m.test,direct\nGOFLAGS=-mod=mod\n', 'GOPROXY=https://m.test,direct\n'],
  [
    '.m2/settings.xml',
    '<settings><servers><server><password>secret</password></server></servers><!-- <mirrors> --><mirrors><mirror><url>https://m.test</url></mirror></mirrors></settings>',
    '<settings><mirrors><mirror><url>https://m.test</url></mirror></mirrors></settings>\n',
  ],
  ['.tool-versions', 'nodejs 20.19.0 18.0.0 # for work\n', 'nodejs 20.19.0 18.0.0\n'],
])('%s is copied with its mirrors, and with no credentials', async ([path, content, copy]) => {
  const { homeFiles } = await read({ [path]: content }, { HOST: 'co.test', A_TOKEN: 'secret' });
  expect(homeFiles).toEqual({ [path]: copy });
});

test('the servers of registries and mirrors are known by host and port', async () => {
  const mirrors = ['https://maven.test/all', 'http://0.0.0.0/'].map((url) => `<mirror><url>${url}</url></mirror>`);
  const { registryHosts } = await read(
    { '.m2/settings.xml': `<mirrors>${mirrors.join('')}</mirrors>`, '.npmrc': 'registry=http://localhost:4873' },
    { GOPROXY: 'https://me:s@cret@a.test,http://[::1]|direct', HTTPS_PROXY: 'http://proxy.test' },
  );
  expect(registryHosts.toSorted()).toEqual(['[::1]:80', 'a.test:443', 'localhost:4873', 'maven.test:443']);
});

test("a file's certificate is shown, its proxy becomes a variable, and a broken one is named but not quoted", async () => {
  const { home, homeFiles, paths, proxyVariables, warnings } = await read({
    '.npmrc': 'cafile=~/ca.pem\nhttps-proxy=http://proxy.test:3128\n',
    '.gitconfig': '[http]\n\tsslCAInfo = ~/git.pem\n\textraHeader = secret\n[user]\n\tname = Me\n',
    '.cargo/config.toml': 'token = "secret',
  });
  expect(homeFiles).toEqual({
    '.npmrc': `cafile=${home}/ca.pem\n`,
    '.config/git/config': `[http]\nsslCAInfo=${home}/git.pem\n`,
  });
  expect(paths).toEqual([`${home}/ca.pem`, `${home}/git.pem`]);
  expect(proxyVariables).toEqual({ npm_config_https_proxy: 'http://proxy.test:3128' });
  expect(warnings).toEqual([expect.stringMatching(/config\.toml, which cannot be read: it does not parse\.$/)]);
});

test.for([
  ['a.test', 443, false],
  ['deep.a.test', 443, false],
  ['nota.test', 443, true],
  ['x.b.test', 443, false],
  ['c.test', 8443, false],
  ['c.test', 443, true],
  ['10.1.2.3', 443, false],
  ['11.1.2.3', 443, true],
  ['fd00::1', 443, false],
  ['localhost', 443, false],
])('NO_PROXY: %s, port %d, is proxied: %s', ([host, port, isProxied]) => {
  const choose = proxyChooser({
    HTTPS_PROXY: 'proxy.test:3128',
    no_proxy: 'A.test, .b.test,c.test:8443,10.0.0.0/8,fd00::1,',
  });
  expect(choose('https', host, port)?.host).toBe(isProxied ? 'proxy.test:3128' : undefined);
  expect(choose('http', host, port)).toBe(null);
});

test("the relay wants its own password, and reports the proxy's refusal without its page", async () => {
  const origin = await listen(createServer((_, response) => response.end()));
  const proxy = await companyProxy('me:right', { http: origin.port, https: origin.port });
  onTestFinished(() => void [origin.close(), proxy.close()]);
  const { proxyVariables } = await read({}, { HTTP_PROXY: `http://me:wrong@127.0.0.1:${proxy.port}` });
  const relay = new URL(proxyVariables.HTTP_PROXY);
  const answerTo = (asking) => new Promise((resolve) => asking.on('response', resolve).end());

  const stranger = await answerTo(request({ host: relay.hostname, port: relay.port, path: 'http://a.test/' }));
  expect(stranger.statusCode).toBe(407);
  const refused = await answerTo(requestThrough(relay, 'GET', 'http://a.test/', {}));
  expect(await text(refused)).toBe(
    `The machine's proxy, 127.0.0.1:${proxy.port}, answered 407: it wants other credentials.\n`,
  );
  await expect(tunnelThrough(relay, 'a.test:443', new AbortController().signal)).rejects.toThrow('answered 502');
});
