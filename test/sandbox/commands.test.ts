// Commands in the sandbox, without a daemon. The built files are imported, since one of them runs as a process.
import dns from 'node:dns';
import fs from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { proxyChooser } from '../../dist/workspace/network/machine-proxy.js';
import { detectBubblewrap } from '../../dist/workspace/sandbox/bubblewrap/detect.js';
import { NO_SANDBOX } from '../../dist/workspace/sandbox/sandbox.js';
import { writeFiles } from '../support/git.ts';
import { askLine, askProxy, bubblewrapWorks, getByProxy, lineServer, webServer } from './support.ts';

const hasSandbox = bubblewrapWorks('the tests of sandboxed commands');
const dir = fs.realpathSync(fs.mkdtempSync('/tmp/muster-test-'));
const [home, dataDir, files, tmp] = ['home', 'home/.local/share/muster', 'work/files', 'work/tmp'].map((path) =>
  join(dir, path),
);
const onPath = ['.nvm/versions/node/v20/bin', '.pyenv/shims', 'conda/bin', 'app/.venv/bin', '.local/bin', 'bin', ''];
const PATH = [...onPath.map((folder) => join(home, folder)), process.env.PATH].join(':');
const SECRETS = [
  ...['.ssh/id_test', '.npmrc', 'lib/notes', '.local/share/keyring', '.local/share/muster/token', '.nvm/.npmrc'],
  ...['conda/.condarc', 'app/.env', 'dotfiles/netrc', 'dotfiles/linked-data'],
];
let runSandboxed = null;

function install(programs, links) {
  for (const [path, script] of Object.entries(programs)) {
    writeFiles(home, { [path]: `#!/bin/sh\nhere=$(dirname "$(readlink -f "$0")")\n${script}\n` });
    fs.chmodSync(join(home, path), 0o755);
  }
  for (const [path, target] of Object.entries(links)) {
    fs.mkdirSync(join(home, path, '..'), { recursive: true });
    fs.symlinkSync(target, join(home, path));
  }
}

beforeAll(async () => {
  for (const folder of [files, tmp]) fs.mkdirSync(folder, { recursive: true });
  writeFiles(home, Object.fromEntries(SECRETS.map((path) => [path, 'made-up secret'])));
  writeFiles(home, {
    '.pyenv/version': '3.12',
    '.pyenv/versions/3.12/lib/name': 'pyenv\n',
    'conda/lib/name': 'conda\n',
    'app/.venv/pyvenv.cfg': 'venv\n',
    'other-python/lib/name': 'base\n',
    '.local/share/pipx/venvs/tool/lib/name': 'pipx\n',
  });
  install(
    {
      '.nvm/versions/node/v20/lib/node_modules/tool/cli': 'echo nvm',
      '.pyenv/shims/by-pyenv': 'exec "$here/../versions/$(cat "$here/../version")/bin/tool"',
      '.pyenv/versions/3.12/bin/tool': 'cat "$here/../lib/name"',
      'conda/bin/by-conda': 'cat "$here/../lib/name"',
      'other-python/bin/tool': 'cat "$(dirname "$0")/../pyvenv.cfg" "$here/../lib/name"',
      '.local/share/pipx/venvs/tool/bin/tool': 'cat "$here/../lib/name"',
      'dotfiles/script': 'echo script',
    },
    {
      '.nvm/versions/node/v20/bin/by-nvm': '../lib/node_modules/tool/cli',
      'app/.venv/bin/by-venv': join(home, 'other-python/bin/tool'),
      '.local/bin/by-pipx': '../share/pipx/venvs/tool/bin/tool',
      'bin/by-link': '../dotfiles/script',
      'bin/data': '../dotfiles/linked-data',
      'conda/include': home,
    },
  );
  if (hasSandbox) runSandboxed = (await detectBubblewrap({ searchPath: PATH, home, dataDir })).commandRunner();
});
afterAll(() => fs.rmSync(dir, { recursive: true, force: true }));

function start(command, { env, isBare, run = runSandboxed, ...options } = {}) {
  const stopper = new AbortController();
  const running = { output: '', stop: () => stopper.abort() };
  const all = {
    ...{ view: { readable: [], writable: [files], tmp }, allowedHosts: [], cwd: files, env: { PATH, ...env } },
    ...{ timeoutMs: 100_000, signal: stopper.signal, onOutput: (text) => (running.output += text), ...options },
  };
  running.ended = (isBare ? NO_SANDBOX.commandRunner() : run)(command, all);
  running.prints = (text) => vi.waitFor(() => expect(running.output).toContain(text), 100_000);
  return running;
}

async function output(command, options) {
  const running = start(command, options);
  await running.ended;
  return running.output;
}

const isRunning = (marker) =>
  fs.readdirSync('/proc').some((pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').startsWith(marker);
    } catch {
      return false;
    }
  });

describe.skipIf(!hasSandbox)('files', () => {
  test('toolchains under the home directory run, and nothing beside them can be read', async () => {
    expect(await output('by-nvm; by-pyenv; by-conda; by-venv; by-pipx; by-link')).toBe(
      'nvm\npyenv\nconda\nvenv\nbase\npipx\nscript\n',
    );
    const attempts = await output(`cd ${home}; cat ${SECRETS.join(' ')} bin/data conda/include/.npmrc`);
    expect(attempts.match(/No such file/g)).toHaveLength(SECRETS.length + 2);
  });

  test('only the worktree and its own /tmp can be written, and both last', async () => {
    const refused = await output(`touch own /tmp/own-note ${home}/conda/bin/new ${home}/new ${dir}/new`);
    expect(refused.match(/Read-only file system/g)).toHaveLength(3);
    expect(await output('ls own /tmp/own-note')).toBe('/tmp/own-note\nown\n');
    expect(fs.existsSync(join(tmp, 'own-note'))).toBe(true);
  });

  test('the system and the settings of the kernel are read-only, and there are no capabilities', async () => {
    const writable = 'for path in /usr /etc / /proc/sys/kernel/core_pattern .; do test -w $path && echo $path; done';
    expect(await output(`${writable}; grep CapEff /proc/self/status`)).toMatch(/^\.\nCapEff:\s+0+\n$/);
  });

  test('nothing in /etc that is closed to other users is open to a command', async () => {
    const closed = 'find /etc \\( -type f -o -type d ! -empty \\) ! -perm -o=r -readable';
    expect(await output(`${closed}; test -r /etc/passwd && echo public`)).toBe('public\n');
  });

  test('the way to the worktree through /tmp cannot be swapped for a link', async () => {
    expect(await output(`mv ${dir} /tmp/moved`)).toContain('busy');
  });

  test("the team's variables reach nothing that runs outside", async () => {
    writeFiles(files, { 'hook.sh': `echo ran; touch ${dir}/escaped 2>/dev/null\n` });
    expect(await output('echo "$NOTE"', { env: { BASH_ENV: join(files, 'hook.sh'), NOTE: 'a "b"\n$c' } })).toBe(
      'ran\na "b"\n$c\n',
    );
    expect(fs.existsSync(join(dir, 'escaped'))).toBe(false);
  });
});

describe.skipIf(!hasSandbox)('processes', () => {
  test('a command sees no process and no descriptor but its own, and none outlives it', async () => {
    const marker = `left-behind-${process.pid}`;
    const running = start(
      `setsid bash -c 'exec -a ${marker} sleep 100' >/dev/null 2>&1 & test -e /proc/${process.pid} || ls /proc/self/fd; wait`,
    );
    await running.prints('0\n1\n2\n3\n');
    await vi.waitFor(() => expect(isRunning(marker)).toBe(true), 100_000);
    running.stop();
    await running.ended;
    expect(running.output).toBe('0\n1\n2\n3\n');
    await vi.waitFor(() => expect(isRunning(marker)).toBe(false), 30_000);
  });

  test('a command that is stopped may tidy up first', async () => {
    const running = start('trap "echo tidied; exit" TERM; echo ready; sleep 100 & wait');
    await running.prints('ready');
    running.stop();
    expect(await running.ended).toEqual({ kind: 'aborted' });
    expect(running.output).toBe('ready\ntidied\n');
  });
});

describe.for([
  { where: 'in the sandbox', isBare: false },
  { where: 'without a sandbox', isBare: true },
])('limits $where', ({ isBare }) => {
  test.skipIf(isBare ? process.platform !== 'linux' : !hasSandbox)('end a command that passes them', async () => {
    const limits = { processes: 20, outputChars: 100_000 };
    const end = (command, options) => start(command, { isBare, limits, ...options }).ended;
    expect(
      await Promise.all([
        end('for i in $(seq 30); do sleep 100 & done; wait'),
        end('yes'),
        end('sleep 100', { timeoutMs: 50 }),
        end('for i in $(seq 5); do sleep 0.6 & done; seq 1000; wait; exit 3'),
      ]),
    ).toEqual([
      { kind: 'limit', limit: 20, of: 'processes' },
      { kind: 'limit', limit: 100_000, of: 'characters of output' },
      { kind: 'timeout', afterMs: 50 },
      { kind: 'exit', code: 3 },
    ]);
  });
});

describe.skipIf(!hasSandbox)('the network', () => {
  /** Every name leads to this machine's loopback, and no real resolver is asked. */
  function resolveNamesToLoopback() {
    const lookup = vi.spyOn(dns, 'lookup').mockImplementation((_name, options, done = options) => {
      setImmediate(() =>
        options.all ? done(null, [{ address: '127.0.0.1', family: 4 }]) : done(null, '127.0.0.1', 4),
      );
    });
    onTestFinished(() => lookup.mockRestore());
  }

  test('is closed by default, and open with *', async () => {
    const server = await lineServer();
    expect(await output(askLine('127.0.0.1', server.port))).toContain('Connection refused');
    expect(server.connections).toBe(0);
    expect(await output(askLine('127.0.0.1', server.port), { allowedHosts: ['*'] })).toBe('PING\n');
  });

  test('host:port carries plain TCP to that port, and to no other', async () => {
    resolveNamesToLoopback();
    const [local, named, other] = [await lineServer(), await lineServer(), await lineServer()];
    const commands = [
      askLine('localhost', local.port),
      askLine('db.test', named.port),
      askLine('127.0.0.1', other.port),
      askLine('db.test', other.port),
      askProxy(`CONNECT localhost:${other.port} HTTP/1.1\\r\\n\\r\\n`),
    ];
    const text = await output(commands.map((command) => `(${command}) 2>&1 | head -1`).join(';'), {
      allowedHosts: [`localhost:${local.port}`, `DB.test:${named.port}`],
    });
    expect(text).toMatch(/^PING\nPING\n.*refused\n.*refused\nHTTP\/1.1 403 Not in allowedHosts\r\n$/);
    expect(other.connections).toBe(0);
  });

  test('the proxy takes requests and tunnels to allowed hosts only', async () => {
    resolveNamesToLoopback();
    const [web, line, other] = [await webServer(), await lineServer(), await webServer()];
    const answers = await Promise.all(
      [
        askProxy(`POST http://api.test:${web.port}/a?b HTTP/1.0\\r\\nHost: x\\r\\nContent-Length: 4\\r\\n\\r\\nbody`),
        askProxy(`CONNECT api.test:${line.port} HTTP/1.1\\r\\n\\r\\nping\\n`),
        getByProxy(`http://sub.api.test:${other.port}/`),
        getByProxy(`http://api.test@127.0.0.1:${other.port}/`),
        getByProxy(`http://a.wild.test:${other.port}/`),
        getByProxy('/'),
        askProxy('nonsense\\r\\n\\r\\n'),
      ].map((command) => output(command, { allowedHosts: ['api.test', '*.wild.test'] })),
    );
    expect(answers).toEqual([
      expect.stringContaining(`POST api.test:${web.port}/a?b body`),
      'HTTP/1.1 200 Connection established\r\n\r\nPING\n',
      expect.stringContaining(`sub.api.test:${other.port} is not in the team's allowedHosts`),
      expect.stringContaining(`127.0.0.1:${other.port} is not in`),
      expect.stringContaining('leads to a local address'),
      expect.stringContaining(' 403 '),
      expect.stringContaining(' 400 '),
    ]);
    expect(other.connections).toBe(0);
  });

  test("with public hosts in reach, the machine's proxy is used, and its loopback stays closed", async () => {
    const [proxy, own] = [await webServer(), await webServer()];
    const chooseProxy = proxyChooser({ all_proxy: `127.0.0.1:${proxy.port}` });
    const run = (await detectBubblewrap({ searchPath: PATH, home, dataDir }, chooseProxy)).commandRunner();
    // As in a company where only the proxy can look names up.
    const lookup = vi.spyOn(dns, 'lookup').mockImplementation((_name, _options, done) => done(new Error('Unknown')));
    onTestFinished(() => lookup.mockRestore());
    const commands = [
      'curl -s http://registry.test/a; echo',
      getByProxy(`http://127.0.0.1:${own.port}/`),
      askLine('127.0.0.1', own.port),
    ];
    const text = await output(commands.map((command) => `(${command})`).join(';'), { run, reachesPublic: true });
    expect(text).toMatch(/^GET registry\.test.*\/a\nHTTP\/1.1 403 .*Connection refused/s);
    expect(own.connections).toBe(0);
  });

  test('a server in the background is reached by later commands, and leaves nothing open behind', async () => {
    const descriptors = () => fs.readdirSync('/proc/self/fd').length;
    const before = descriptors();
    const script = `require('net').createServer(s => s.once('data', () => s.end('own'))).listen(3000, () => console.log('up'))`;
    const server = start(`node -e "${script}"`, { isLasting: true });
    await server.prints('up');
    expect(await output(askLine('127.0.0.1', 3000))).toBe('own');
    server.stop();
    await server.ended;
    await vi.waitFor(() => expect(descriptors()).toBeLessThanOrEqual(before), 30_000);
  });
});
