import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Git } from '../../workspace/git/git.ts';
import type { Command } from '../command.ts';
import { readConfig } from '../config/config.ts';
import { DaemonClient } from '../connection/daemon-client.ts';
import { createLogger } from '../daemon/logger.ts';
import { startScriptedModel } from '../demo/endpoint.ts';
import { generateProject } from '../demo/project.ts';
import { GOAL, TEAM } from '../demo/script.ts';
import { followAndReport } from '../run/session.ts';
import { note, warn } from '../terminal/output.ts';
import { interruption } from '../terminal/signals.ts';

export function addDemoCommand(program: Command): void {
  program
    .command('demo')
    .description('watch a team change a generated project, with a scripted model; needs no key')
    .option('--keep', 'go at a pace that you can follow in the dashboard, and keep running until Ctrl-C')
    .examples('muster demo', 'muster demo --keep')
    .action(demo);
}

async function demo({ keep = false }: { keep?: boolean }): Promise<void> {
  warn('This is a demo: the model is scripted, and needs no key. The daemon, the worktrees and the tests are real.');
  const interrupted = interruption();
  const dir = await mkdtemp(join(tmpdir(), 'muster-demo-'));
  const [repo, dataDir] = [join(dir, 'textkit'), join(dir, 'data')];
  await generateProject(repo);
  const model = await startScriptedModel(keep ? 'lifelike' : 'instant');
  // None of the user's settings apply, so the demo can touch neither their daemon nor their key.
  const config = readConfig({
    PATH: process.env.PATH,
    MUSTER_DATA_DIR: dataDir,
    MUSTER_PORT: '0',
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: 'scripted',
  });
  const { startDaemon } = await import('../daemon/daemon.ts');
  const own = await startDaemon(config, { server: 'anywhere', worker: true }, createLogger('error'));
  try {
    const daemon = await DaemonClient.open(config, 'agents');
    const verify = `PATH='${dirname(process.execPath)}' node --test`;
    const team = await daemon.call('createTeam', { body: { name: TEAM, repo, prompt: GOAL, verify } });
    if (keep) {
      note('The tokens and costs that it shows are estimates. Nothing is spent.');
      console.log(`Watch it in the dashboard: ${own.signInLink(`/teams/${TEAM}`)}\n`);
    }
    const style = { format: 'text', progress: 'normal' } as const;
    const completed = await followAndReport({ daemon, team, after: 0, style, interrupted, canResume: false });
    process.exitCode = completed ? 0 : 1;
    const log = await Git.isolated({}, repo).run([
      'log',
      '--reverse',
      '--stat',
      '--format=%n%h %s',
      `main..${team.branch}`,
    ]);
    console.log(
      `\nBranch ${team.branch} in ${repo}:\n${log}\n\nSee the changes with: git -C ${repo} diff main ${team.branch}`,
    );
    if (keep && !interrupted.aborted) {
      note(`\nThe dashboard is still at ${own.url}. Ctrl-C ends the demo.`);
      await once(interrupted, 'abort');
    }
  } finally {
    await own.stop();
    model.close();
    await rm(dataDir, { recursive: true, force: true });
  }
}
