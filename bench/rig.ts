// The built product as real processes in a scratch folder, reached only through its API.
import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import postgres from 'postgres';
import { Client } from '../client/index.ts';
import type { Team } from '../schema/teams/team.ts';
import type { CreateTeam } from '../schema/teams/team-settings.ts';
import type { Contender } from './contender.ts';
import { Endpoint } from './endpoint.ts';
import { range } from './figures.ts';
import { type Use, useOf } from './processes.ts';
import { makeRepository } from './repository.ts';

export interface Cluster {
  databaseUrl: string;
  redisUrl: string;
  /** Of Postgres and Redis. */
  pids: number[];
}

export interface RigOptions {
  cluster: Cluster | null;
  workers?: number;
  env?: Record<string, string>;
  /** Of the teams that `run` makes. */
  setup?: string;
}

export class Rig implements Contender {
  readonly dir = mkdtempSync(join(tmpdir(), 'muster-bench-'));
  readonly endpoint = new Endpoint();
  readonly token = randomUUID();
  #client?: Client;
  readonly #cluster: Cluster | null;
  readonly #setup: string | undefined;
  readonly #children: ChildProcess[] = [];
  #repo?: string;

  private constructor({ cluster, setup }: RigOptions) {
    this.#cluster = cluster;
    this.#setup = setup;
  }

  static async with<T>(options: RigOptions, work: (rig: Rig) => Promise<T>): Promise<T> {
    const rig = new Rig(options);
    try {
      await rig.#start(options);
      return await work(rig);
    } finally {
      await rig.#stop();
    }
  }

  async #start({ cluster, workers = 1, env: extra }: RigOptions): Promise<void> {
    await this.endpoint.start();
    const dataDir = join(this.dir, 'data-server');
    const env = {
      ...{ PATH: process.env.PATH, HOME: this.dir, MUSTER_PORT: '0', MUSTER_TOKEN: this.token },
      ...{ MUSTER_SANDBOX: 'off', MUSTER_LOG_LEVEL: 'warn', MUSTER_RATE_LIMIT: '100000000' },
      ...{ ANTHROPIC_BASE_URL: this.endpoint.url, ANTHROPIC_API_KEY: 'bench' },
      ...(cluster && { MUSTER_DATABASE_URL: await newDatabase(cluster), MUSTER_REDIS_URL: cluster.redisUrl }),
      ...extra,
    };
    const serve = (): Promise<string> =>
      this.#launch(
        cluster ? ['serve', '--no-worker'] : ['serve'],
        { ...env, MUSTER_DATA_DIR: dataDir },
        /listening on (\S+)\s/,
      );
    // Making the embedded database takes memory that is freed later, in the middle of some measure.
    if (!cluster) await serve().then(() => this.#endProcesses());
    const url = await serve();
    this.#client = new Client({ url, token: this.token });
    for (const _ of range(cluster ? workers : 0))
      await this.#launch(['worker'], { ...env, MUSTER_URL: url }, /(running)/);
  }

  async #launch(args: string[], env: NodeJS.ProcessEnv, ready: RegExp): Promise<string> {
    // Node's own flags are passed on, so that --cpu-prof profiles Muster too.
    const child = spawn(process.execPath, [...process.execArgv, resolve('bin/muster.js'), ...args], {
      env: { MUSTER_DATA_DIR: mkdtempSync(join(this.dir, 'data-')), ...env },
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    this.#children.push(child);
    let printed = '';
    for await (const text of child.stdout.iterator({ destroyOnReturn: false })) {
      printed += text;
      const found = ready.exec(printed)?.[1];
      if (found) return found;
    }
    throw new Error(`muster ${args[0]} did not start:\n${printed}`);
  }

  async #endProcesses(): Promise<void> {
    for (const child of this.#children.splice(0).reverse()) if (child.kill()) await once(child, 'exit');
  }

  async #stop(): Promise<void> {
    await this.#endProcesses();
    this.endpoint.close();
    rmSync(this.dir, { recursive: true, force: true });
  }

  get client(): Client {
    if (!this.#client) throw new Error('The server has not started');
    return this.#client;
  }

  get pids(): number[] {
    return this.#children.flatMap(({ pid }) => pid ?? []);
  }

  /** 500 files of 200 lines. */
  get repo(): string {
    this.#repo ??= makeRepository(this.dir);
    return this.#repo;
  }

  use(): Use {
    return { ...useOf(this.pids), cpuMs: useOf([...this.pids, ...(this.#cluster?.pids ?? [])]).cpuMs };
  }

  pathOf(file: string): string {
    return file;
  }

  async run(prompt: string): Promise<void> {
    await this.completes(await this.team({ repo: this.repo, prompt, setup: this.#setup, maxAgents: 64 }));
  }

  async team(body: CreateTeam = {}): Promise<string> {
    return (await this.client.call('createTeam', { body: { permissionMode: 'bypassPermissions', ...body } })).name;
  }

  async completes(name: string): Promise<Team> {
    for (;;) {
      const team = await this.client.call('getTeam', { team: name, query: { wait: 200 } });
      if (team.status === 'completed') return team;
      if (team.status !== 'running') throw new Error(`Team ${name} is ${team.status}: ${team.reason}`);
    }
  }
}

async function newDatabase({ databaseUrl }: Cluster): Promise<string> {
  const name = `bench_${randomUUID().slice(0, 8)}`;
  const sql = postgres(databaseUrl, { max: 1 });
  await sql.unsafe(`create database ${name}`).finally(() => sql.end());
  return Object.assign(new URL(databaseUrl), { pathname: name }).href;
}
