// The built product as real processes, in a scratch folder and an empty environment. With MUSTER_TEST_DATABASE_URL
// and MUSTER_TEST_REDIS_URL it is a cluster, on a database of its own; without them it is embedded.

import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import postgres from 'postgres';
import { installAgents } from '../acp/support.ts';
import { commitFiles, git } from './git.ts';
import { databaseTemplate } from './global-setup.ts';
import { MODEL_KEY, ScriptedModel } from './model.ts';
import { TestTeam } from './team.ts';

export const BIN = resolve(import.meta.dirname, '../../bin/muster.js');
export const TOKEN = 'test-token-0123456789abcdef';

const { MUSTER_TEST_DATABASE_URL: databaseUrl, MUSTER_TEST_REDIS_URL: redisUrl } = process.env;
export const TEST_CLUSTER = databaseUrl && redisUrl ? { databaseUrl, redisUrl } : null;

/** A child in a process group of its own, with everything that it printed. */
export class Child extends EventEmitter {
  stdout = '';
  stderr = '';
  hasExited = false;

  constructor(program, args, { input, ...options }) {
    super();
    this.process = spawn(program, args, {
      ...options,
      detached: true,
      stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
    });
    this.process.stdin?.end(input);
    for (const name of ['stdout', 'stderr']) {
      this.process[name].setEncoding('utf8').on('data', (text) => {
        this[name] += text;
        this.emit('change');
      });
    }
    this.exited = once(this.process, 'close').then(([code, signal]) => {
      this.hasExited = true;
      this.emit('change');
      return { code, signal, stdout: this.stdout, stderr: this.stderr };
    });
  }

  async prints(pattern) {
    for (;;) {
      const match = pattern.exec(this.stdout) ?? pattern.exec(this.stderr);
      if (match) return match;
      if (this.hasExited) throw new Error(`It exited without printing ${pattern}:\n${this.stdout}${this.stderr}`);
      await once(this, 'change');
    }
  }

  signal(name) {
    if (this.process.exitCode === null && this.process.signalCode === null) process.kill(-this.process.pid, name);
  }

  kill(name = 'SIGKILL') {
    this.signal(name);
    return this.exited;
  }
}

export class Deployment {
  dir = realpathSync(mkdtempSync(join(tmpdir(), 'muster-test-')));
  dataDir = join(this.dir, 'data');
  model = new ScriptedModel();
  children = [];
  /** The command that it runs, which may be another build's. */
  bin = BIN;
  /** Of the server that was started last. A restarted server takes the same port. */
  url = '';
  #cleanUps = [];
  #made = 0;

  /** Prepares the folders and the database, and starts no Muster process. `cluster: null` forces embedded mode. */
  async prepare({ env = {}, cluster = TEST_CLUSTER, acp } = {}) {
    await this.model.start();
    mkdirSync(join(this.dir, 'home'));
    this.isCluster = cluster !== null;
    if (!cluster) cpSync(await databaseTemplate(), join(this.dataDir, 'db'), { recursive: true });
    this.env = {
      PATH: process.env.PATH,
      HOME: join(this.dir, 'home'),
      MUSTER_DATA_DIR: this.dataDir,
      MUSTER_PORT: '0',
      // Many tests talk to their commands through files outside the worktree.
      MUSTER_SANDBOX: 'off',
      MUSTER_TEST_CHECKPOINTS: process.env.MUSTER_TEST_CHECKPOINTS,
      MUSTER_TOKEN: TOKEN,
      ANTHROPIC_BASE_URL: this.model.url,
      ANTHROPIC_API_KEY: MODEL_KEY,
      ...(cluster && {
        MUSTER_DATABASE_URL: await this.#createDatabase(cluster.databaseUrl),
        MUSTER_REDIS_URL: cluster.redisUrl,
      }),
      ...env,
    };
    return acp ? installAgents(this, acp) : this;
  }

  async #createDatabase(adminUrl) {
    const name = `muster_test_${randomUUID().slice(0, 8)}`;
    const asAdmin = async (statement) => {
      const sql = postgres(adminUrl, { max: 1, onnotice: () => undefined });
      await sql.unsafe(statement).finally(() => sql.end());
    };
    await asAdmin(`create database ${name}`);
    this.onClose(() => asAdmin(`drop database if exists ${name} with (force)`));
    return Object.assign(new URL(adminUrl), { pathname: name }).href;
  }

  /** One daemon when embedded. In a cluster, a server and a worker that share no folder. */
  async start() {
    this.server = await this.serve({ args: this.isCluster ? ['--no-worker'] : [] });
    this.worker = this.isCluster ? await this.startWorker() : this.server;
    return this;
  }

  /** Runs a `muster` command. An undefined value in `env` unsets that variable. */
  cli(args, { env, ...options } = {}) {
    const child = new Child(process.execPath, [this.bin, ...args], {
      cwd: this.dir,
      env: { ...this.env, ...env },
      ...options,
    });
    this.children.push(child);
    return child;
  }

  async serve({ args = [], env } = {}) {
    const child = this.cli(['serve', ...args], {
      env: { ...(this.url && { MUSTER_PORT: new URL(this.url).port }), ...env },
    });
    child.url = (await child.prints(/listening on (\S+)/))[1];
    this.url = child.url;
    return child;
  }

  async startWorker(env = {}) {
    const dataDir = env.MUSTER_DATA_DIR ?? this.path('worker');
    const child = this.cli(['worker'], { env: { MUSTER_URL: this.url, MUSTER_DATA_DIR: dataDir, ...env } });
    await child.prints(/worker is running/);
    return Object.assign(child, { dataDir });
  }

  /** A path in the scratch folder that nothing uses yet. */
  path(stem) {
    return join(this.dir, `${stem}-${++this.#made}`);
  }

  /** A repository on `main` with one commit. */
  repo(files = { 'README.md': 'A project\n' }) {
    const dir = this.path('repo');
    git(this.dir, 'init', '--quiet', '--initial-branch=main', dir);
    commitFiles(dir, files, 'Start');
    return dir;
  }

  async request(method, path, body, headers = {}) {
    const response = await fetch(this.url + path, {
      method,
      headers: { authorization: `Bearer ${TOKEN}`, ...headers },
      body: typeof body === 'object' ? JSON.stringify(body) : body,
    });
    const text = await response.text();
    return {
      status: response.status,
      headers: response.headers,
      body: response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : text,
    };
  }

  async ok(method, path, body) {
    const response = await this.request(method, path, body);
    if (response.status >= 300)
      throw new Error(`${method} ${path} answered ${response.status}: ${JSON.stringify(response.body)}`);
    return response.body;
  }

  /** Makes a team that needs no approvals. `files` gives it a repository, and a script for `team-lead` a prompt. */
  async team({ scripts = {}, files, ...fields } = {}) {
    const { name = `team-${++this.#made}`, repo = files && this.repo(files) } = fields;
    this.model.script(name, scripts);
    const prompt = 'team-lead' in scripts ? 'Do the work.' : undefined;
    const created = await this.ok('POST', '/v1/teams', {
      name,
      repo,
      prompt,
      permissionMode: 'bypassPermissions',
      ...fields,
    });
    return new TestTeam(this, created.name, repo);
  }

  onClose(cleanUp) {
    this.#cleanUps.unshift(cleanUp);
  }

  /** Refused model requests, and errors that a daemon logged, since the last call. */
  takeFaults() {
    const logged = this.children.flatMap((child) => {
      const fresh = child.stderr.slice(child.logRead ?? 0);
      child.logRead = child.stderr.length;
      return fresh.split('\n').filter((line) => line.startsWith('{"level":50'));
    });
    return [...this.model.faults.splice(0), ...logged];
  }

  /** Leaves the running Muster as a new one is: with no team, no script and an empty home. */
  async reset() {
    const commands = this.children.filter((child) => child !== this.server && child !== this.worker);
    await Promise.all(commands.map((child) => child.kill()));
    for (const { name } of (await this.ok('GET', '/v1/teams?limit=1000')).data)
      await this.ok('DELETE', `/v1/teams/${name}?force=true`);
    for (const { id } of (await this.ok('GET', '/v1/tokens?limit=1000')).data)
      await this.ok('DELETE', `/v1/tokens/${id}`);
    rmSync(join(this.env.HOME, '.claude'), { recursive: true, force: true });
    this.model.reset();
  }

  async close() {
    await Promise.all(this.children.map((child) => child.kill()));
    this.model.close();
    for (const cleanUp of this.#cleanUps) await cleanUp();
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 10 });
  }
}
