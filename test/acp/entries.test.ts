import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { withoutAgentKeys } from '../../cli/config/acp-agents.ts';
import { readConfig } from '../../cli/config/config.ts';
import { whyCannotRun } from '../../cli/connection/runnable.ts';

const dir = mkdtempSync(join(tmpdir(), 'muster-entries-'));
const file = join(dir, 'agents.json');
afterAll(() => rmSync(dir, { recursive: true }));

function configWith(content, env = {}) {
  writeFileSync(file, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return readConfig({ HOME: dir, MUSTER_ACP_AGENTS: file, ...env });
}

test('a file is read as editors save it, with its variables filled in and its command found from its own folder', () => {
  const text = `{\r\n  // Ours\r\n  "mine": { "command": "./bin/agent", "args": ["--acp",], "env": { "API_KEY": "\${THE_KEY}" }, },\r\n}`;
  for (const content of [text, `\ufeff${text}`, Buffer.from(`\ufeff${text}`, 'utf16le')])
    expect(configWith(content, { THE_KEY: 'a-secret' }).acpPrograms).toMatchObject([
      { type: 'acp:mine', command: join(dir, 'bin/agent'), args: ['--acp'], env: { API_KEY: 'a-secret' }, unset: [] },
    ]);
  expect(configWith(text).acpPrograms[0].unset).toEqual(['THE_KEY']);
  expect(configWith({ mine: { command: ' ~/agent ' } }, { HOME: '/home/me' }).acpPrograms[0].command).toBe(
    '/home/me/agent',
  );
});

test.each([
  [[], /must be an object with an entry for each agent/],
  ['{ "mine": ', /is no usable JSON/],
  [{ mine: {} }, /mine\.command: is required/],
  [{ mine: 'agent --acp' }, /mine: .*expected object/],
  [{ mine: { command: 'agent', args: '--acp' } }, /mine\.args: .*expected array/],
  [{ mine: { command: 'agent', alowedHosts: [] } }, /mine: .*"alowedHosts"/],
  [{ mine: { command: 'agent', allowedHosts: ['https://api.example.com/v1'] } }, /mine\.allowedHosts\.0: /],
  [{ mine: { command: 'agent', env: { PORT: 80 } } }, /mine\.env\.PORT: .*expected string/],
  [{ mine: { command: 'agent', sessionFiles: ['../x'] } }, /mine\.sessionFiles\.0: must be a glob relative to HOME/],
  [{ 'acp:mine': { command: 'agent' } }, /acp:mine: a name /],
  [{ mine: { command: 'a' }, Mine: { command: 'b' } }, /mine: is there twice/],
])('%j is refused, with the place and the cause', (content, cause) => {
  expect(() => configWith(content)).toThrow(cause);
  expect(() => configWith(content)).toThrow(`MUSTER_ACP_AGENTS names ${file}`);
});

test('a preset needs only its adapter on the PATH, takes only its own key, and an entry adds to it', () => {
  const bin = join(dir, 'adapters');
  mkdirSync(bin);
  writeFileSync(join(bin, 'codex-acp'), '', { mode: 0o755 });
  const env = { PATH: bin, CODEX_API_KEY: 'for-codex', ANTHROPIC_API_KEY: 'for-claude' };
  const [codex, claude, ...others] = configWith({ claude: { allowedHosts: ['gateway.example'] } }, env).acpPrograms;
  expect(others).toEqual([]);
  expect(codex).toMatchObject({ type: 'acp:codex', hasEntry: false });
  expect(claude).toMatchObject({ type: 'acp:claude', hasEntry: true, command: 'claude-agent-acp' });
  expect(claude.allowedHosts).toEqual(['api.anthropic.com:443', 'gateway.example']);
  expect([codex, claude].map(({ env }) => Object.values(env).filter((value) => value.startsWith('for-')))).toEqual([
    ['for-codex'],
    ['for-claude'],
  ]);
});

test("git loses an agent's key under whatever name, and keeps a forge's token", () => {
  const env = { VENDOR: 'vendor-secret', GH_TOKEN: 'forge-secret', EDITOR: 'emacsclient' };
  const entry = { command: 'a', env: { API_KEY: `\${VENDOR}`, GH_TOKEN: `\${GH_TOKEN}`, EDITOR: `\${EDITOR}` } };
  const { acpPrograms } = configWith({ mine: entry }, env);
  expect(Object.keys(withoutAgentKeys(env, acpPrograms, ['GH_TOKEN']))).toEqual(['GH_TOKEN', 'EDITOR']);
});

test("with no key of Muster's own, a command learns beforehand which flag names an agent that cannot run", () => {
  const config = configWith({ mine: { command: 'a' } });
  expect(whyCannotRun(config)).toBeNull();
  expect(whyCannotRun(config, { '--agent': 'ACP:mine', '--review': 'acp:mine' })).toBeNull();
  expect(whyCannotRun(config, { '--agent': 'acp:mine', '--review': 'Review' })).toMatch(
    /^There is no model key.*: --review acp:mine$/s,
  );
  expect(whyCannotRun(config, { '--agent': 'acp:codex' })).toMatch(/^--agent: .*"acp:codex".*MUSTER_ACP_AGENTS/);
});
