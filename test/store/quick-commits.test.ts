import { randomUUID } from 'node:crypto';
import pino from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DEFAULT_SETTINGS } from '../../schema/teams/team.ts';
import { LeaseLost, underLeaseQuickly } from '../../store/agents/lease.ts';
import { getAgent } from '../../store/agents/rows.ts';
import { appendEntry, readTurns } from '../../store/agents/transcript.ts';
import { setStatus } from '../../store/agents/transitions.ts';
import { openCluster } from '../../store/connect/cluster.ts';
import { openEmbedded } from '../../store/connect/embedded.ts';
import { createTeam } from '../../store/teams/create.ts';
import { readEvents } from '../../store/teams/events.ts';
import { inTeam } from '../../store/transaction/in-team.ts';
import { RecentRows } from '../../store/transaction/recent-rows.ts';
import { ownMuster } from '../support/fixtures.ts';

async function runningLead() {
  const { env, dataDir, isCluster } = await ownMuster();
  const log = pino({ level: 'silent' });
  const cluster = { databaseUrl: env.MUSTER_DATABASE_URL, redisUrl: env.MUSTER_REDIS_URL, leaseMs: 10_000 };
  const store = await (isCluster ? openCluster(cluster, log) : openEmbedded(dataDir, log));
  onTestFinished(() => store.close());
  const id = randomUUID();
  const rest = { env: {}, mcpServers: {}, hub: 'hub', included: [], agentFolders: [], projectFiles: [], warnings: [] };
  const repoRules = { allow: [], ask: [], deny: [], hooks: [], mcpServers: {}, warnings: [] };
  const [source, head] = [{ kind: 'none' }, { commit: 'c', tree: 't', head: 'c' }];
  const lead = { prompt: 'Work.' };
  await createTeam(
    store,
    { ...rest, id, name: 'team', settings: DEFAULT_SETTINGS, repoRules, source, head, lead },
    null,
  );
  return inTeam(store, id, async (tx) => {
    const agent = await getAgent(tx, 'team-lead');
    setStatus(tx, agent, 'running');
    return { store, agent, team: tx.team };
  });
}

test('a commit on remembered rows takes no lock, happens once, and gives way to any other change', async () => {
  const { store, agent, team } = await runningLead();
  const otherProcess = { ...store, recent: new RecentRows() };
  const elsewhere = (change) => inTeam(otherProcess, team.id, async (tx) => change(tx, await getAgent(tx, agent.name)));
  const lease = { teamId: team.id, agentId: agent.id, fence: agent.fence };
  const say = (text) =>
    underLeaseQuickly(store, lease, (tx, row) => {
      appendEntry(tx, row, 'user', [{ type: 'text', text }]);
      tx.emit('team.status', { status: 'running', reason: text });
      return row.description;
    });
  const { session } = store.db._;
  const breakNextCommit = (when) => {
    const prepare = session.prepareQuery.bind(session);
    const execute = async (query) => {
      if (when === 'after') await prepare(...query).execute();
      throw Object.assign(new Error('The connection broke'), { code: 'ECONNRESET' });
    };
    vi.spyOn(session, 'prepareQuery').mockImplementationOnce((...query) => ({ execute: () => execute(query) }));
  };

  await store.recent.during(agent, team, async () => {
    const transactions = vi.spyOn(store.db, 'transaction');
    await Promise.all([say('one'), say('two')]);
    expect(transactions).not.toHaveBeenCalled();

    await elsewhere((tx, row) => tx.updateAgent(row, { description: 'changed' }));
    expect(await say('three')).toBe('changed');

    // Work that changes nothing trusts the last commit for a moment, and no longer.
    const look = () => underLeaseQuickly(store, lease, (_, row) => row.description);
    const clock = vi.spyOn(performance, 'now').mockReturnValue(performance.now());
    await look();
    await elsewhere((tx, row) => tx.updateAgent(row, { description: 'changed again' }));
    expect(await look()).toBe('changed');
    clock.mockReturnValue(performance.now() + 4);
    expect(await look()).toBe('changed again');
    clock.mockRestore();

    breakNextCommit('before');
    await say('four');
    breakNextCommit('after');
    await expect(say('five')).rejects.toThrow('The connection broke');
    await say('six');
    await elsewhere((tx, row) => tx.updateAgent(row, { fence: row.fence + 1 }));
    await expect(say('too late')).rejects.toThrow(LeaseLost);
  });

  const said = ['one', 'two', 'three', 'four', 'five', 'six'];
  expect((await readTurns(store.db, agent.id, 0, 1))[0].content.map(({ text }) => text)).toEqual(said);
  const events = await readEvents(store.db, team, team.lastSeq, 100);
  expect(events.map(({ seq, data }) => [seq - team.lastSeq - 1, data.reason])).toEqual([...said.entries()]);
});
