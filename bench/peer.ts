// Claude Code as a contender: installed into a scratch folder, with an empty environment and the scripted endpoint.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Contender } from './contender.ts';
import { Endpoint } from './endpoint.ts';
import { useOf } from './processes.ts';
import { makeRepository } from './repository.ts';

const SWITCHES = [
  'IS_SANDBOX',
  'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC',
  'CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL',
  'DISABLE_AUTOUPDATER',
  'DISABLE_TELEMETRY',
  'DISABLE_ERROR_REPORTING',
];

export async function withPeer<T>(work: (peer: Contender, version: string) => Promise<T>): Promise<T> {
  const dir = mkdtempSync(join(tmpdir(), 'muster-peer-'));
  const endpoint = await new Endpoint().start();
  let child: ChildProcess | undefined;
  try {
    writeFileSync(join(dir, 'package.json'), '{"private": true}');
    execFileSync('npm', ['install', '--silent', '--ignore-scripts', '@anthropic-ai/claude-code'], { cwd: dir });
    const program = join(dir, `node_modules/@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`);
    const repo = makeRepository(dir);
    const run = async (prompt: string): Promise<void> => {
      const env = { ...environmentIn(dir), ANTHROPIC_BASE_URL: endpoint.url };
      const flags = ['-p', prompt, '--dangerously-skip-permissions'];
      child = spawn(program, flags, { cwd: repo, env, stdio: ['ignore', 'ignore', 'inherit'] });
      const [code] = await once(child, 'exit');
      if (code !== 0) throw new Error(`Claude Code exited with ${code}`);
      execFileSync('git', ['clean', '-fdq'], { cwd: repo });
    };
    const version = execFileSync(program, ['--version'], { env: environmentIn(dir), encoding: 'utf8' }).split(' ')[0];
    const peer: Contender = { endpoint, run, pathOf: (file) => join(repo, file), use: () => useOf([child?.pid ?? 0]) };
    return await work(peer, version ?? '');
  } finally {
    child?.kill();
    endpoint.close();
    rmSync(dir, { recursive: true, force: true });
  }
}

function environmentIn(dir: string): NodeJS.ProcessEnv {
  const home = mkdtempSync(join(dir, 'home-'));
  writeFileSync(join(home, '.claude.json'), '{"hasCompletedOnboarding":true,"bypassPermissionsModeAccepted":true}');
  return {
    ...{ PATH: process.env.PATH, HOME: home, TMPDIR: home, CLAUDE_CODE_TMPDIR: home, ANTHROPIC_AUTH_TOKEN: 'dummy' },
    ...{ CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS: '64', CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY: '64' },
    ...Object.fromEntries(SWITCHES.map((name) => [name, '1'])),
  };
}
