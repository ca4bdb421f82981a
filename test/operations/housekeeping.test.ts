import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { eq, getTableName, sql } from 'drizzle-orm';
import pino from 'pino';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { readConfig } from '../../cli/config/config.ts';
import { openStore } from '../../cli/daemon/daemon.ts';
import { agents, teams } from '../../schema/tables/index.ts';
import { deleteWithRefs, hubOf, releaseHub, tidyHubs, whileClaimingHub } from '../../server/repos/hubs.ts';
import { allTables, queryRows } from '../../store/database/queries.ts';
import { tidyMirrors } from '../../workers/worktrees/mirrors.ts';
import { Layout } from '../../workspace/layout.ts';
import { TEST_CLUSTER } from '../support/deployment.ts';
import { useMuster } from '../support/fixtures.ts';
import { git, writeFiles } from '../support/git.ts';
import { bash, call, gate, write } from '../support/model.ts';

const muster = useMuster({ env: { MUSTER_WORKTREE_IDLE_MS: '300' } });
const NEVER = new AbortController().signal;
const PATIENT = { timeout: 60_000 };

const list = (...path) => (existsSync(join(...path)) ? readdirSync(join(...path)) : []);
const workerDir = () => muster.worker.dataDir ?? muster.dataDir;
const worktrees = () => list(workerDir(), 'work').flatMap((life) => list(workerDir(), 'work', life));
const blobOf = (text) => execFileSync('git', ['hash-object', '--stdin'], { input: text, encoding: 'utf8' }).trim();
const has = (repo, object) => git(repo, 'cat-file', '--batch-all-objects', '--batch-check').includes(object);

function age(dir) {
  const then = new Date(Date.now() - 2 * 86_400_000);
  for (const name of readdirSync(dir, { recursive: true })) utimesSync(join(dir, name), then, then);
}

test('an idle worktree expires and comes back with its files, and what its links lead to stays', async () => {
  const outside = muster.path('outside');
  writeFiles(outside, { 'precious.txt': 'Keep me' });
  const working = gate();
  const team = await muster.team({
    files: { '.gitignore': 'link\n' },
    scripts: {
      'team-lead': [
        [write('notes.txt', 'first turn'), bash(`ln -s ${outside} link`)],
        working.hold('Done.'),
        [call('Read', { file_path: 'notes.txt' })],
        'Done again.',
      ],
    },
  });
  await working.reached;
  expect(worktrees()).toHaveLength(1);
  working.open();
  await team.rests();
  await expect.poll(worktrees, PATIENT).toEqual([]);
  expect(readFileSync(join(outside, 'precious.txt'), 'utf8')).toBe('Keep me');

  await team.post('/messages', { to: 'team-lead', content: 'Read your notes.' });
  await team.rests();
  expect(team.results('team-lead', 2)[0].text).toContain('first turn');
  expect(team.heard('team-lead')).toContain('rebuilt from its last checkpoint');

  await muster.ok('DELETE', team.path);
  expect(list(muster.dataDir, 'hubs')).toEqual([]);
  expect(team.show('notes.txt')).toBe('first turn');
});

test('no folder outside the data directory can be deleted', async () => {
  const layout = new Layout(muster.path('data'));
  mkdirSync(layout.root);
  mkdirSync(`${layout.root}-sibling`);
  for (const path of [layout.root, `${layout.root}-sibling`, `${layout.root}/../home`]) {
    await expect(layout.remove(path)).rejects.toThrow('outside');
    expect(existsSync(path)).toBe(true);
  }
});

// The chores wait for hours to pass, so these tests stop the daemon, age its files, and run them by hand.
describe('a hub that two teams share', () => {
  let store = null;
  let kept = null;
  let repos = null;
  const tidy = async () => {
    await tidyHubs({ store, layout: new Layout(muster.dataDir) }, NEVER);
    await tidyMirrors({ store, layout: new Layout(workerDir()) }, NEVER);
  };
  const restFor = (interval) => store.db.update(teams).set({ updatedAt: sql`now() - ${interval}::interval` });
  afterAll(() => store?.close());

  test('deleting one frees its rows, refs and worktrees, even in mid-run', async () => {
    const repo = muster.repo();
    const held = gate();
    const survivor = await muster.team({ repo, scripts: { 'team-lead': [[write('a.txt', 'kept')], 'Done.'] } });
    const doomed = await muster.team({
      repo,
      scripts: { 'team-lead': [[write('b.txt', 'doomed')], held.hold('Done.')] },
    });
    await Promise.all([survivor.rests(), held.reached]);
    await muster.ok('DELETE', `${doomed.path}?force=true`);
    await expect.poll(worktrees, PATIENT).toEqual([]);

    await muster.worker.kill('SIGTERM');
    await muster.server.kill('SIGTERM');
    store = await openStore(readConfig(muster.env), pino({ level: 'silent' }));
    [kept] = await store.db.select().from(teams);
    const layouts = [new Layout(muster.dataDir).hub(kept.hub), new Layout(workerDir()).mirror(kept.hub)];
    repos = layouts.slice(0, muster.isCluster ? 2 : 1);
    const strays = (repo) =>
      git(repo, 'for-each-ref')
        .trimEnd()
        .split('\n')
        .filter((ref) => !ref.includes(kept.id));
    // The publisher may shelve the stopped agent's files just after the deletion. That ref waits for the chore.
    expect(strays(repos[0]).filter((ref) => ref.includes('/checkpoints/'))).toEqual([]);
    await tidy();
    expect(repos.flatMap(strays)).toEqual([]);
    for (const table of allTables()) {
      const mentions = await store.db.$count(table, sql`row(${table}.*)::text like '%doomed%'`);
      expect([getTableName(table), mentions]).toEqual([getTableName(table), 0]);
    }
  });

  test('its objects go once the other has rested, and a commit that only a row names stays', async () => {
    const unreferenced = repos.map((repo) =>
      git(repo, 'commit-tree', kept.head.tree, '-m', `Only in a row: ${repo}`).trim(),
    );
    await store.db
      .update(agents)
      .set({ refs: { ...unreferenced } })
      .where(eq(agents.name, 'team-lead'));
    for (const repo of repos) age(repo);
    await restFor('1 minute');
    await tidy();
    for (const repo of repos) expect(has(repo, blobOf('doomed'))).toBe(true);

    await restFor('2 hours');
    await tidy();
    for (const [index, repo] of repos.entries()) {
      expect([blobOf('doomed'), blobOf('kept'), unreferenced[index]].map((id) => has(repo, id))).toEqual([
        false,
        true,
        true,
      ]);
      git(repo, 'fsck');
    }
  });

  test('loose objects are packed, the unreachable ones too', async () => {
    const texts = Array.from({ length: 1_000 }, (_, index) => `loose ${index}`);
    const input = texts.map((text) => `blob\ndata ${text.length}\n${text}\n`).join('');
    for (const cwd of repos)
      execFileSync('git', ['-c', 'fastimport.unpackLimit=5000', 'fast-import', '--quiet'], { cwd, input });
    for (const repo of repos) expect(git(repo, 'count-objects')).toMatch(/^1\d{3} objects/);
    await tidy();
    for (const repo of repos) {
      expect(git(repo, 'count-objects')).toMatch(/^0 objects/);
      expect(has(repo, blobOf('loose 999'))).toBe(true);
    }
  });

  test('a team that the database merely does not know keeps its hub; after the last deletion nothing is left', async () => {
    const layout = new Layout(muster.dataDir);
    await store.db.delete(teams);
    await releaseHub({ store, layout }, { id: randomUUID(), hub: kept.hub });
    age(layout.hubs);
    await tidy();
    expect(git(repos[0], 'for-each-ref')).toContain(`${kept.id}/refs/heads/muster/`);
    expect(list(workerDir(), 'mirrors')).toEqual([]);

    // What a crash leaves: the claim of a team that was never made, half of a repository, and a deleted team's refs.
    writeFiles(layout.hubs, {
      [`${kept.hub}.claim-${randomUUID()}`]: '',
      [`${kept.hub}.git.${randomUUID()}.new/HEAD`]: '',
    });
    await expect(deleteWithRefs({ store, layout }, kept, () => Promise.reject(new Error('Crashed')))).rejects.toThrow(
      'Crashed',
    );
    await releaseHub({ store, layout }, { id: randomUUID(), hub: kept.hub });
    expect(existsSync(repos[0])).toBe(true);
    age(layout.hubs);
    await tidy();
    expect(list(layout.hubs)).toEqual([]);
  });

  test('a team that is made while the last one is deleted keeps its hub', async () => {
    const layout = new Layout(muster.dataDir);
    const hub = hubOf(layout, kept);
    await hub.create('sha1');
    let making = null;
    const make = () => hub.create('sha1').then(() => released);
    const $count = (...query) => {
      making = whileClaimingHub(layout, { id: randomUUID(), hub: kept.hub }, make);
      return store.db.$count(...query);
    };
    const released = releaseHub({ store: { db: { $count } }, layout }, kept);
    await released;
    await making;
    expect(hub.dir).toSatisfy(existsSync);
  });

  test.skipIf(TEST_CLUSTER)(
    'the embedded database is vacuumed and checkpointed, which Postgres does by itself',
    async () => {
      const measure = async () =>
        (
          await queryRows(
            store.db,
            sql`select pg_relation_size('muster.preambles')::int as bytes, redo_lsn::text as redo from pg_control_checkpoint()`,
          )
        )[0];
      await store.db.execute(sql`insert into muster.preambles select n::text, '{}' from generate_series(1, 5000) n`);
      await store.db.execute(sql`delete from muster.preambles`);
      const before = await measure();

      vi.setSystemTime(Date.now() + 61_000);
      onTestFinished(() => vi.useRealTimers());
      await store.maintain();
      const after = await measure();
      expect(after.bytes).toBeLessThan(before.bytes / 10);
      expect(after.redo).not.toBe(before.redo);
    },
  );
});
