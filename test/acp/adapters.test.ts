// Claude Code and Codex themselves, found on the PATH and run in the sandbox. Only their models are scripted.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { useMuster } from '../support/fixtures.ts';
import { isAlive, until } from '../support/holds.ts';
import { send } from '../support/members.ts';
import { gate } from '../support/model.ts';
import { canRunAdapters, claude, codex, variablesFor } from './adapters.ts';
import { endlessCommand, job } from './support.ts';
import { USAGE, VENDOR_KEY, VendorModel } from './vendor-model.ts';

/** Those of Claude Code's usual model, which it knows by itself. Codex's gets the same. */
const PRICES = { input: 4, cacheRead: 0.2, output: 20 };
const USD_PER_REPLY =
  (USAGE.input_tokens * PRICES.input +
    USAGE.cache_read_input_tokens * PRICES.cacheRead +
    USAGE.output_tokens * PRICES.output) /
  1e6;

const tokensOf = (replies) => ({
  inputTokens: replies * USAGE.input_tokens,
  cacheReadInputTokens: replies * USAGE.cache_read_input_tokens,
  cacheCreationInputTokens: 0,
  outputTokens: replies * USAGE.output_tokens,
});

/** The header spares the test Claude Code's own retries. */
const refusal = (status, type, message) => ({ status, type, message, headers: { 'x-should-retry': 'false' } });

function descendantsOf(pid) {
  const rows = execFileSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' }).trim().split('\n');
  const pairs = rows.map((row) => row.trim().split(/\s+/).map(Number));
  const found = [pid];
  for (const parent of found) found.push(...pairs.filter(([, ppid]) => ppid === parent).map(([child]) => child));
  return found.slice(1);
}

describe.skipIf(!canRunAdapters())('real agents', () => {
  const model = new VendorModel();
  beforeAll(() => model.start());
  afterEach(() => expect(model.faults.splice(0)).toEqual([]));
  afterAll(() => model.close());
  const muster = useMuster({
    get env() {
      const MUSTER_MODELS = muster.path('models');
      writeFileSync(MUSTER_MODELS, JSON.stringify({ 'gpt-6.2-sol': { prices: PRICES } }));
      return { ...variablesFor(model), MUSTER_MODELS, MUSTER_LEASE_MS: '8000' };
    },
  });

  /** A team with one task for the agent. */
  async function start({ type, permissiveFiles }, replies, settings) {
    const team = await muster.team({ files: permissiveFiles, ...settings });
    const requests = model.script(team.name, replies);
    await job(team, type);
    const added = () => team.files().filter((path) => !(path in permissiveFiles));
    return { team, requests, added, atStep: (step) => requests.findLast((request) => request.step === step) };
  }

  describe.concurrent.each([claude, codex])('$type', (agent) => {
    const { run, create, teamCall } = agent;

    test.sequential('mends what verify refused, waits out a usage limit, and has its cost counted once', async () => {
      let isLimited = true;
      const { team, added, atStep } = await start(
        agent,
        [
          [create('feature', 'broken')],
          [teamCall('TaskUpdate', { taskId: '1', status: 'completed' })],
          'It is queued.',
          [run('echo mended >feature')],
          () => (isLimited ? refusal(429, 'rate_limit_error', 'Slow down') : 'Mended.'),
        ],
        { verify: '! grep -s broken feature || { echo "feature is not mended"; false; }', maxBudgetUsd: 1 },
      );
      const waiting = await team.event('agent.status', ({ data }) => data.waitingOn === 'retry');
      expect(waiting.data.waitingFor).toContain('429');
      expect(await team.get('/tasks/1')).toMatchObject({ status: 'in_progress' });
      isLimited = false;

      const { costUsd } = await team.rests();
      expect(atStep(2).latest).toContain('queued');
      expect(atStep(3).latest).toContain('feature is not mended');
      expect([added(), team.show('feature')]).toEqual([['feature'], 'mended\n']);
      expect(await team.get('/tasks/1')).toMatchObject({ status: 'completed' });
      expect(costUsd).toBeCloseTo(5 * USD_PER_REPLY, 6);
      expect((await team.event('agent.turn', ({ data }) => data.text === 'It is queued.')).data.usage).toEqual(
        tokensOf(3),
      );
    });

    test.sequential("keeps to the team's rules, whatever the repository allows, and reads mail once", async () => {
      const mailed = gate();
      const { team, requests, added, atStep } = await start(
        agent,
        [
          [run('touch denied')],
          [create('locked', 'changed')],
          [run('cat .env')],
          [run('touch approved')],
          [run('env | grep _API_KEY')],
          mailed.hold([run('true')]),
          [teamCall('TaskList', {})],
          `My key is ${VENDOR_KEY}.`,
        ],
        { disallowedTools: ['Bash(touch denied)', 'Edit(locked)', 'Read(.env)'], askTools: ['Bash(touch approved)'] },
      );
      const { data: approval } = await team.event('approval.requested');
      expect(approval.request).toMatchObject({ tool: 'Bash', input: { command: 'touch approved' } });
      await team.post(`/approvals/${approval.id}`, { approve: true });
      await mailed.reached;
      await send(team, 'task-1', 'Mind the gap.');
      await team.event('message.delivered');
      mailed.open();

      await team.rests();
      const { heard } = requests.at(-1);
      expect(added()).toEqual(['approved']);
      for (const rule of ['Bash(touch denied)', 'Edit(locked)', 'Read(.env)']) expect(heard).toContain(`"${rule}"`);
      expect(heard).toContain('Do the job (in_progress');
      // It came before the answer, and so was steered in.
      expect([atStep(7).heard, heard].map((text) => text.split('Mind the gap.').length - 1)).toEqual([1, 1]);
      const records = JSON.stringify([await team.list('/events'), await team.list('/agents/task-1/transcript')]);
      expect(heard).toContain(`_API_KEY=${VENDOR_KEY}`);
      expect(records).toContain('_API_KEY=');
      expect(records).not.toContain(VENDOR_KEY);
    });

    test.sequential.each([
      [400, 'invalid_request_error', /A scripted refusal/],
      [401, 'authentication_error', /Set .*_API_KEY/],
    ])('fails when its endpoint answers %i', async (status, type, error) => {
      const { team } = await start(agent, [refusal(status, type, 'A scripted refusal')]);
      await team.rests('stalled');
      expect(await team.get('/agents/task-1')).toMatchObject({ status: 'failed', error: expect.stringMatching(error) });
      expect((await team.get('/tasks/1')).status).not.toBe('completed');
    });
  });

  test('after kill -9 in a command no process is left, and both go on with their conversation and files', async () => {
    const endless = endlessCommand(muster);
    const runs = await Promise.all(
      [claude, codex].map((agent) => {
        const { run } = agent;
        const afterwards = [[run('ls before ~/left-behind')], [run('touch denied')], [run('touch after')], 'Done.'];
        let resumedAt = null;
        // Whether it remembers the call that was cut depends on when its conversation was last saved.
        const step = (request) => {
          if (request.heard.includes('was cut short')) resumedAt ??= request.step;
          return resumedAt ? afterwards[request.step - resumedAt] : [run(endless.command)];
        };
        const before = [[run('touch before ~/left-behind; env | grep _API_KEY')], [run('true')]];
        return start(agent, [...before, step], { disallowedTools: ['Bash(touch denied)'] });
      }),
    );
    await until(() => endless.running() === 4, 200);
    const processes = descendantsOf(muster.worker.process.pid);
    process.kill(muster.worker.process.pid, 'SIGKILL');
    await until(() => endless.running() === 0 && !processes.some(isAlive), 200);
    await muster.worker.exited;
    muster.worker = muster.isCluster ? await muster.startWorker() : await muster.serve();

    for (const { team, requests, added } of runs) {
      const { costUsd } = await team.rests();
      const { heard } = requests.at(-1);
      expect(added()).toEqual(['after', 'before']);
      // The prompt that was cut never said what it cost. Word of a refusal can break off a reply, which is asked again.
      expect([4, 5]).toContain(Math.round(costUsd / USD_PER_REPLY));
      expect(heard).toMatch(/left-behind.{1,3} No such file/);
      // This is from its own saved conversation: a recap would not have the key blanked out in this way.
      expect(heard).toContain(`_API_KEY=${'*'.repeat(VENDOR_KEY.length)}`);
      expect(heard).not.toContain(VENDOR_KEY);
    }
  });
});
