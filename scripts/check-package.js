// Installs Muster into an empty folder as a user would, runs a whole team with it, and fetches the dashboard.
// Example: node scripts/check-package.js [git+file:///path/to/muster]. Without an argument it takes `npm pack`.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const dir = mkdtempSync(join(tmpdir(), 'muster-package-'));
const run = (program, args, options) => execFileSync(program, args, { cwd: dir, encoding: 'utf8', ...options });

function pack() {
  // The tree is built already.
  const flags = ['--ignore-scripts', '--silent', '--pack-destination', dir];
  return join(
    dir,
    run('npm', ['pack', ...flags], { cwd: process.cwd() })
      .trim()
      .split('\n')
      .at(-1),
  );
}

async function addressOf(server) {
  let printed = '';
  for await (const text of server.stdout.setEncoding('utf8').iterator({ destroyOnReturn: false })) {
    printed += text;
    const url = /listening on (\S+)\s/.exec(printed)?.[1];
    if (url) return url;
  }
  throw new Error(`muster serve ended without listening:\n${printed}`);
}

async function checkServing(muster, env) {
  const server = spawn(muster, ['serve', '--no-worker'], { cwd: dir, env, stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(server, 'exit');
  try {
    const url = await addressOf(server);
    const page = await (await fetch(url)).text();
    const script = await fetch(new URL(/<script[^>]* src="([^"]+)"/.exec(page)[1], url));
    assert.match(script.headers.get('content-type'), /javascript/);
    const program = `import { Client } from 'muster';
      const client = new Client({ url: '${url}', token: '${env.MUSTER_TOKEN}' });
      process.stdout.write((await client.call('createTeam', { body: {} })).status);`;
    assert.equal(run(process.execPath, ['--input-type=module', '--eval', program], { env }), 'idle');
  } finally {
    server.kill();
    await exited;
  }
}

try {
  writeFileSync(join(dir, 'package.json'), '{"private": true}');
  run('npm', ['install', '--no-audit', '--no-fund', '--prefer-offline', process.argv[2] ?? pack()]);
  const muster = join(dir, 'node_modules/.bin/muster');
  const env = { PATH: process.env.PATH, HOME: dir, TMPDIR: dir, MUSTER_PORT: '0', MUSTER_TOKEN: 'package-check' };
  assert.match(run(muster, ['demo'], { env, stdio: 'pipe' }), /muster\/demo/);
  await checkServing(muster, env);
  console.log('The installed package runs a team, and serves the API and the dashboard.');
} finally {
  rmSync(dir, { recursive: true, force: true });
}
