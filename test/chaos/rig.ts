// The system under test: a private copy of the build, its processes, and for a cluster its own Postgres and Redis.

import { randomUUID } from 'node:crypto';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { installAgents } from '../acp/support.ts';
import { bubblewrapWorks } from '../sandbox/support.ts';
import { Child, Deployment, TOKEN } from '../support/deployment.ts';
import { ScriptedModel } from '../support/model.ts';
import { Relay } from '../support/relay.ts';
import { freePort, MISSING_PROGRAMS, startServices } from '../support/services.ts';
import { ACP_ENTRIES } from './acp-worker.ts';
import { Ledger } from './ledger.ts';
import { until } from './waiting.ts';

const ROOT = resolve(import.meta.dirname, '../..');
const WORKERS = 3;
const SERVERS = 2;
const SETTINGS = { MUSTER_LEASE_MS: '1500', MUSTER_WORKTREE_IDLE_MS: '2000' };

/** Each process reaches these through relays of its own, which can go silent. */
const LINKS = { postgres: 'MUSTER_DATABASE_URL', redis: 'MUSTER_REDIS_URL' };

const FENCING_CHECKS = {
  'store/agents/lease.js': /agent\.fence !== lease\.fence/g,
  'store/merges/landing.js': /tx\.team\.mergeFence !== lease\.fence/g,
};

export class Rig extends Deployment {
  /** Each has a `name`, and `healing` while a fault has it. Muster's own also have `child`, `dataDir`, `links` and `start`. */
  parts = {
    daemon: [],
    server: [],
    worker: [],
    postgres: [],
    redis: [],
    model: [{ name: 'model' }],
    machine: [{ name: 'machine' }],
  };
  /** The embedded daemon and the first worker have the sandbox, where it works. */
  hasSandbox = bubblewrapWorks('the sandbox in the chaos run');
  /** Gives the model's reply to a request. The workload sets it. */
  answer = null;
  /** While it is set, it may give an error to answer a request with. */
  outage = null;
  #urls = [];
  #asked = 0;
  #build = join(this.dir, 'build');
  #services = null;

  async setUp({ mode, withoutFencing }) {
    if (mode === 'cluster' && MISSING_PROGRAMS.length > 0)
      throw new Error(`Cluster mode needs ${MISSING_PROGRAMS.join(', ')}. Install them, or pass --mode embedded.`);
    if (mode === 'embedded' && withoutFencing)
      throw new Error('--without-fencing needs cluster mode: one process alone has no rival to be fenced off from.');
    this.#copyBuild(withoutFencing);
    this.#services = mode === 'cluster' ? await startServices() : null;
    await this.prepare({ cluster: this.#services, env: SETTINGS });
    this.ledger = await new Ledger().start();
    this.onClose(() => this.ledger.close());
    const sandbox = { MUSTER_SANDBOX: this.hasSandbox ? 'required' : 'off' };
    if (!this.#services) return this.#addServer('daemon', [], sandbox);

    for (const name of ['postgres', 'redis']) this.parts[name].push({ name, service: this.#services[name] });
    for (let n = 0; n < SERVERS; n++) await this.#addServer('server', ['--no-worker']);
    const addWorker = (n) => {
      const own = { MUSTER_URL: this.#urls[n % SERVERS], ...(n === 0 && sandbox) };
      return this.#add('worker', this.path('worker'), (env) => this.startWorker({ ...env, ...own }));
    };
    await Promise.all(Array.from({ length: WORKERS }, (_, n) => addWorker(n)));
  }

  async #addServer(role, args, own) {
    const port = await freePort();
    this.#urls.push(`http://127.0.0.1:${port}`);
    await this.#add(role, this.dataDir, (env) =>
      this.serve({ args, env: { ...env, ...own, MUSTER_PORT: String(port) } }),
    );
  }

  #copyBuild(withoutFencing) {
    for (const name of ['bin', 'dist', 'package.json'])
      cpSync(join(ROOT, name), join(this.#build, name), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules'), join(this.#build, 'node_modules'));
    for (const [name, check] of Object.entries(withoutFencing ? FENCING_CHECKS : {})) {
      const path = join(this.#build, 'dist', name);
      const code = readFileSync(path, 'utf8');
      if (!code.match(check)) throw new Error(`${name} has no ${check} to remove.`);
      writeFileSync(path, code.replace(check, 'false'));
    }
    // The bundle has copies of those modules, with the checks still in them.
    if (withoutFencing) writeFileSync(join(this.#build, 'bin/muster.js'), "import '../dist/cli/main.js';\n");
  }

  cli(args, { env } = {}) {
    const bin = join(this.#build, 'bin/muster.js');
    const child = new Child(process.execPath, [bin, ...args], { cwd: this.dir, env: { ...this.env, ...env } });
    this.children.push(child);
    return child;
  }

  async #add(role, dataDir, launch) {
    const part = { name: `${role} ${this.parts[role].length + 1}`, dataDir, awaited: new Set(), links: {} };
    this.parts[role].push(part);
    const model = await this.#startModel(part);
    const env = { MUSTER_DATA_DIR: dataDir, ANTHROPIC_BASE_URL: model.url };
    installAgents({ env, model, dir: this.dir, path: (stem) => this.path(stem) }, ACP_ENTRIES);
    for (const [service, variable] of Object.entries(this.#services ? LINKS : {})) {
      const link = await new Relay().start(this.env[variable]);
      this.onClose(() => link.close());
      part.links[service] = link;
      env[variable] = link.url;
    }
    // A process refuses to start while the database is away, and a supervisor would start it again.
    const attempt = () =>
      launch(env).catch((error) =>
        /Could not open the database|ECONN|CONNECTION_|database system/.test(error.message)
          ? null
          : Promise.reject(error),
      );
    part.start = async () => {
      part.child = await until(`${part.name} to start`, attempt);
    };
    return part.start();
  }

  /** Each process has an endpoint of its own, so that `awaited` can hold the requests that it has open. */
  async #startModel(part) {
    const model = await Object.assign(new ScriptedModel(), { faults: this.model.faults }).start();
    const reply = (request) => {
      model.requests.length = 0;
      part.awaited.add(request);
      return this.answer(request)
        .then((reply) => this.outage?.(request, reply) ?? reply)
        .finally(() => part.awaited.delete(request));
    };
    model.script('*', { '*': reply });
    this.onClose(() => model.close());
    return model;
  }

  #nextUrl() {
    return this.#urls[this.#asked++ % this.#urls.length];
  }

  get processes() {
    return [...this.parts.worker, ...this.parts.server, ...this.parts.daemon];
  }

  /** Asks as a careful client would: again and again through an outage, with a key that makes a repeat harmless. */
  async ok(method, path, body) {
    const headers = { 'idempotency-key': randomUUID() };
    let last = null;
    const attempt = async () => {
      this.url = this.#nextUrl();
      last = await this.request(method, path, body, headers).catch((error) => ({ status: 599, body: error.message }));
      return last.status < 500;
    };
    await until(() => `${method} ${path}: ${last.status} ${JSON.stringify(last.body)}`, attempt);
    if (last.status >= 300) throw new Error(`${method} ${path} answered ${last.status}: ${JSON.stringify(last.body)}`);
    return last.body;
  }

  /** The workers that hold a lease, or null while the server cannot say. */
  async registeredWorkers() {
    const headers = { authorization: `Bearer ${TOKEN}` };
    const response = await fetch(`${this.#nextUrl()}/v1/workers`, { headers, signal: AbortSignal.timeout(5_000) })
      .then((answer) => answer.json())
      .catch(() => null);
    return response?.data ?? null;
  }

  async close() {
    await super.close().finally(() => this.#services?.close());
  }
}
