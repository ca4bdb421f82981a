// A company's laptop: a proxy with a password, a certificate of its own, a mirror, and toolchains in the home.
import { chmodSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { bubblewrapWorks } from '../sandbox/support.ts';
import { useMuster } from '../support/fixtures.ts';
import { writeFiles } from '../support/git.ts';
import { bash, write } from '../support/model.ts';
import { companyProxy, listen, makeCertificate, NPM_PROJECT, npmRegistry } from './support.ts';

const hasSandbox = bubblewrapWorks("the tests of the user's environment in the sandbox");
const HOST = 'mirror.example.test';
const PASSWORD = 'made-up p@ssword';

const home = realpathSync(mkdtempSync(join(tmpdir(), 'muster-test-')));
mkdirSync(join(home, 'certs'));
const certificate = makeCertificate(join(home, 'certs'), HOST);
const registry = npmRegistry(home);
const [plain, secure] = [await listen(createServer(registry)), await listen(createTlsServer(certificate, registry))];
const proxy = await companyProxy(`me:${PASSWORD}`, { http: plain.port, https: secure.port });
const proxyUrl = `http://me:${encodeURIComponent(PASSWORD)}@127.0.0.1:${proxy.port}`;
writeFiles(home, {
  '.npmrc': `registry=https://${HOST}/\ncafile=~/certs/company.pem\n//${HOST}/:_authToken=made-up-npm-token\n`,
  // As rustup's does, it looks under HOME unless it is told otherwise.
  '.cargo/bin/cargo': `#!/bin/sh\ncat "\${RUSTUP_HOME:-$HOME/.rustup}/settings.toml"\n`,
  '.rustup/settings.toml': 'stable\n',
  'jdk/lib/name': 'the jdk\n',
  'jdk/.npmrc': 'made-up-npm-token',
});
chmodSync(join(home, '.cargo/bin/cargo'), 0o755);
afterAll(() => {
  for (const server of [plain, secure, proxy]) server.close();
  rmSync(home, { recursive: true });
});

const LAPTOP = {
  HOME: home,
  PATH: `${home}/.cargo/bin:${process.env.PATH}`,
  HTTPS_PROXY: proxyUrl,
  http_proxy: proxyUrl,
  NO_PROXY: '127.0.0.1',
  NODE_EXTRA_CA_CERTS: certificate.path,
  CURL_CA_BUNDLE: certificate.path,
  JAVA_HOME: join(home, 'jdk'),
  TERM: 'xterm-256color',
  LANG: 'C.utf8',
  NO_COLOR: '1',
  NPM_TOKEN: 'made-up-npm-token',
};
const USE_EVERYTHING = `set -e; cargo; cat $JAVA_HOME/lib/name; curl -sSf https://${HOST}/tls http://${HOST}/plain`;

describe.for(['off', ...(hasSandbox ? ['required'] : [])])('with the sandbox %s', (mode) => {
  const muster = useMuster({ env: { ...LAPTOP, MUSTER_SANDBOX: mode } });

  test('setup, verify and commands use the proxy, the certificate, the mirror and the toolchains', async () => {
    const team = await muster.team({
      files: NPM_PROJECT,
      allowedHosts: [HOST],
      setup: `npm install --fetch-retries 0 && ${USE_EVERYTHING}`,
      verify: `${USE_EVERYTHING}; node -e 'require("greeting")'`,
      scripts: {
        'team-lead': [
          [bash(USE_EVERYTHING), bash(`env; cat ~/.npmrc; curl -sv https://${HOST}/`), write('new.txt', 'new')],
          'Done.',
        ],
      },
    });

    expect(await team.rests()).toMatchObject({ verified: true });
    const [used, shown] = team.results('team-lead', 0).map(({ text }) => text);
    expect(used).toBe(`stable\nthe jdk\n${HOST} answers /tls\n${HOST} answers /plain`);
    expect(proxy.seen).toEqual(expect.arrayContaining([`CONNECT ${HOST}:443`, `GET http://${HOST}/plain`]));
    expect(shown).toContain(`registry=https://${HOST}/`);
    const sent = JSON.stringify(muster.model.requests);
    for (const secret of [PASSWORD, encodeURIComponent(PASSWORD), btoa(`me:${PASSWORD}`), 'made-up-npm-token'])
      expect(sent).not.toContain(secret);
  });

  test("commands have the user's terminal and language, and nothing that turns colour off", async () => {
    const team = await muster.team({ scripts: { 'team-lead': [[bash('echo $TERM $LANG [$NO_COLOR$CI]')], 'Done.'] } });

    await team.rests();
    expect(team.results('team-lead', 0)[0].text).toBe('xterm-256color C.utf8 []');
    expect(team.heard('team-lead')).toContain('nothing installs them for you');
    expect(team.heard('team-lead')).toMatch(/From the machine and Muster: .*NODE_EXTRA_CA_CERTS/);
    expect(team.heard('team-lead')).toContain(mode === 'off' ? "have the machine's." : 'cannot download or install');
  });

  if (mode === 'off') return;

  test("only what the settings name is shown, and the user's entry leads to the command's own home", async () => {
    const commands = [
      bash(`cat ${certificate.keyPath} ${home}/.npmrc $JAVA_HOME/.npmrc`),
      bash('test "$(node -p "os.userInfo().homedir")" = "$HOME"'),
    ];
    const team = await muster.team({ scripts: { 'team-lead': [commands, 'Done.'] } });

    await team.rests();
    const [pried, compared] = team.results('team-lead', 0).map(({ text }) => text);
    expect(pried.match(/No such file|Permission denied/g)).toHaveLength(3);
    expect(compared).toBe('(no output)');
  });

  test("a client that knows of no proxy passes through the machine's, to allowed hosts alone", async () => {
    const commands = [
      bash(`curl -sS --noproxy '*' https://${HOST}/door`),
      bash('curl -s https://other.example.test | cat'),
    ];
    const team = await muster.team({ allowedHosts: [HOST], scripts: { 'team-lead': [commands, 'Done.'] } });

    await team.rests();
    const [allowed, refused] = team.results('team-lead', 0).map(({ text }) => text);
    expect(allowed).toBe(`${HOST} answers /door`);
    expect(refused).toMatch(/It refused other\.example\.test:443\..*--allow-host/);
    expect(proxy.seen.join()).not.toContain('other');
    expect(team.heard('team-lead')).toContain(`these hosts: ${HOST}.`);
  });

  test('with no network, an install fails at its first try, and says what would help', async () => {
    const commands = [bash('npm install --loglevel http'), bash('npm install 2>&1 | tail'), bash('echo ECONNREFUSED')];
    const team = await muster.team({ files: NPM_PROJECT, scripts: { 'team-lead': [commands, 'Done.'] } });

    await team.rests();
    const [install, piped, innocent] = team.results('team-lead', 0).map(({ text }) => text);
    expect(install).toContain('attempt 1 failed');
    expect(install).not.toContain('attempt 2');
    for (const text of [install, piped]) expect(text).toMatch(/allowedHosts: none\..*setup.*--allow-host HOST`\.\]/);
    expect(innocent).toBe('ECONNREFUSED');
  });
});
