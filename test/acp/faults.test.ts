import { describe, expect, test } from 'vitest';
import { bubblewrapWorks } from '../sandbox/support.ts';
import { useMuster } from '../support/fixtures.ts';
import { until } from '../support/holds.ts';
import { mailIn, send } from '../support/members.ts';
import { bash, write } from '../support/model.ts';
import { agentsIn, endlessCommand } from './support.ts';

const SANDBOXES = [...(bubblewrapWorks('faults of ACP agents in the sandbox') ? ['required'] : []), 'off'];

describe.runIf(process.platform === 'linux').each(SANDBOXES)('with the sandbox %s', (sandbox) => {
  const muster = useMuster({
    env: { MUSTER_SANDBOX: sandbox, MUSTER_LEASE_MS: '2000' },
    acp: { steers: { args: ['--steers'] }, forgets: { args: ['--forgets'] }, rooted: { resumesElsewhere: false } },
  });

  /** A lead that has written a file, and is in the middle of a command. */
  async function busyTeam(leadType) {
    const endless = endlessCommand(muster);
    const last = [bash('cat saved.txt >copy.txt; echo COPIED')];
    const script = ({ step, heard }) => {
      if (heard.includes('cut short')) return heard.includes('COPIED') ? 'Done.' : last;
      return [[write('saved.txt', 'saved')], [bash(endless.command)]][step];
    };
    const team = await muster.team({
      files: { a: '' },
      leadType,
      prompt: 'Copy it.',
      scripts: { 'team-lead': script },
    });
    await until(() => endless.running() === 2);
    return Object.assign(team, { endless });
  }

  const processesOf = (...teams) =>
    teams.reduce((sum, { endless }) => sum + endless.running(), agentsIn(muster).length);

  async function restart() {
    // In a cluster this is another worker, with folders of its own.
    muster.worker = muster.isCluster ? await muster.startWorker() : await muster.serve();
  }

  test('after kill -9 no process is left, and each agent goes on with its files, and its conversation or a recap', async () => {
    const teams = await Promise.all(['acp:steers', 'acp:forgets', 'acp:rooted'].map(busyTeam));
    const [resumed, ...recapped] = teams;
    await send(resumed, 'team-lead', 'Sent just before.');
    await resumed.event('message.delivered');
    process.kill(muster.worker.process.pid, 'SIGKILL');
    await until(() => processesOf(...teams) === 0);
    await restart();

    for (const team of teams) {
      await team.rests();
      expect(team.show('copy.txt')).toBe('saved');
      const blocks = (await team.list('/agents/team-lead/transcript')).flatMap(({ content }) => content);
      expect(blocks.filter(({ type }) => type === 'tool_result')).toMatchObject([{}, { is_error: true }, {}]);
    }
    expect(JSON.stringify(resumed.asked('team-lead').at(-1).body.messages[1])).toContain('"name":"Write"');
    expect(resumed.heard('team-lead').match(/Copy it\./g)).toHaveLength(1);
    expect(mailIn(resumed.heard('team-lead'))).toMatchObject([{ content: 'Sent just before.' }]);
    expect(recapped[0].asked('team-lead').at(-1)).toMatchObject({
      step: 1,
      heard: expect.stringContaining('saved.txt'),
    });
  });

  test('a pause, a stop and the end of the daemon leave no process, and lose no file', async () => {
    const [paused, stopped, drained] = await Promise.all(Array(3).fill('acp:steers').map(busyTeam));
    await Promise.all([paused.post('/pause'), stopped.post('/stop')]);
    await until(() => processesOf(paused, stopped) === 1);
    expect((await stopped.get('/report')).shelved).toHaveLength(1);
    await muster.worker.kill('SIGTERM');
    expect(processesOf(drained)).toBe(0);
    await restart();
    await paused.post('/resume');
    for (const team of [paused, drained]) {
      await team.rests();
      expect(team.show('copy.txt')).toBe('saved');
    }
  });
});
