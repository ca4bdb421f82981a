// Every file that Muster reads from a user, in the forms in which editors and shells save it.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { readConfig } from '../../cli/config/config.ts';
import { Project } from '../../cli/init/project.ts';
import { propose } from '../../cli/init/propose.ts';
import { newTeamOf } from '../../cli/run/settings.ts';
import { parseToolRule } from '../../schema/project/tool-rule.ts';
import { readProject } from '../../server/repos/read-project.ts';
import { caughtPaths } from '../../workers/permissions/path-patterns.ts';
import { readUserSettings } from '../../workspace/environment/read.ts';
import { Git } from '../../workspace/git/git.ts';
import { readCheckoutSettings, readCommittedSettings } from '../../workspace/project/settings/muster-json.ts';
import { listIncludedPaths } from '../../workspace/source/ignored-files.ts';
import { commitFiles, git, writeFiles } from '../support/git.ts';

const scratch = mkdtempSync(join(tmpdir(), 'muster-saved-forms-'));
afterAll(() => rmSync(scratch, { recursive: true }));

const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const page = (fields) => `---\n${fields}\n---\nMind the Größe.\nTwice.\n`;
const servers = json({ mcpServers: { db: { command: 'db', args: ['Größe'] } } });

const PROSE = {
  'CLAUDE.md': 'Mind the Größe.\nTwice.\n',
  '.claude/rules/ts.md': `${page('paths: src/**')}A rule.\n`,
  '.claude/agents/critic.md': page('name: critic\ndescription: Judges\ntools: Read, Grep'),
  '.claude/skills/ship/SKILL.md': page('description: Ships\nallowed-tools: Bash(git push:*), Read'),
  '.claude/commands/tidy.md': page('description: Tidies'),
  '.claude/output-styles/terse.md': page('name: Terse\nkeep-coding-instructions: true'),
};
const EXACT = {
  '.muster.json': json({ verify: 'make Größe' }),
  '.claude/settings.json': json({ permissions: { deny: ['Read(Größe)'], defaultMode: 'plan' }, hooks: { Stop: 'x' } }),
  '.claude/settings.local.json': json({ env: { WORD: 'Größe' }, outputStyle: 'terse' }),
  '.mcp.json': servers,
  '.worktreeinclude': '# Secrets\nGröße.env\n',
  'secrets.env': '# Secrets\nWORD=Größe\nLINES="a\nb"\n',
  'setup.env': 'export TOKEN=Größe\n',
  'servers.json': servers,
  'schema.json': json({ type: 'object', title: 'Größe' }),
  'prompt.txt': 'Größe',
  'models.json': json({ Größe: { window: 12_345 } }),
};
const MANIFEST = { 'package.json': json({ description: 'Größe', scripts: { test: 'node --test' } }) };

function saved(files) {
  const dir = mkdtempSync(join(scratch, 'repo-'));
  git(dir, 'init', '--quiet');
  commitFiles(dir, { '.gitignore': 'Größe.env\n', ...files });
  writeFiles(dir, { 'Größe.env': '' });
  return dir;
}
const all = (files, save) => Object.fromEntries(Object.entries(files).map(([path, text]) => [path, save(text, path)]));

async function readAll(dir) {
  const [repo, at] = [Git.isolated({ GIT_DIR: join(dir, '.git') }), (name) => join(dir, name)];
  const services = { claudeDir: at('none'), userEnv: { PATH: process.env.PATH, HOME: scratch } };
  const head = git(dir, 'rev-parse', 'HEAD').trim();
  const { repoRules, agentFolders, projectFiles } = await readProject(services, repo, head, true);
  const { version, ...agents } = agentFolders[1];
  const { version: _, ...files } = projectFiles[1];
  const flags = {
    envFile: 'secrets.env',
    setupEnvFile: 'setup.env',
    mcpConfig: 'servers.json',
    jsonSchema: 'schema.json',
    appendSystemPromptFile: 'prompt.txt',
  };
  const given = Object.entries(flags).filter(([, name]) => git(dir, 'ls-files', name) !== '');
  const hasModels = git(dir, 'ls-files', 'models.json') !== '';
  return {
    repoRules,
    agents,
    files,
    settings: [await readCommittedSettings(repo, head), await readCheckoutSettings(dir)],
    included: await listIncludedPaths(dir, services.userEnv),
    flags: newTeamOf('Go', { name: 'a', ...Object.fromEntries(given.map(([flag, name]) => [flag, at(name)])) }, {}),
    window: hasModels && readConfig({ MUSTER_MODELS: at('models.json') }).models.windowOf('Größe'),
  };
}

const SAMPLES = { ...PROSE, ...EXACT };
const clean = await readAll(saved(SAMPLES));

test('the clean files are read in full', () => {
  const body = 'Mind the Größe.\nTwice.';
  expect(clean).toMatchObject({
    repoRules: {
      deny: ['Read(Größe)'],
      defaultMode: 'plan',
      env: { WORD: 'Größe' },
      hooks: [{ command: 'x' }],
      mcpServers: { db: { args: ['Größe'] } },
    },
    agents: { files: [{ prompt: body, profile: { tools: ['Read', 'Grep'] } }], warnings: [] },
    files: {
      instructions: [{ text: body }, { scope: { globs: ['src/**'] } }],
      skills: [{ body, profile: { allowedTools: ['Bash(git push:*)', 'Read'] } }, { body }],
      styles: [{ name: 'Terse', text: body }],
      warnings: [],
    },
    settings: [{ verify: 'make Größe' }, { verify: 'make Größe' }],
    included: ['Größe.env'],
    flags: {
      env: { WORD: 'Größe', LINES: 'a\nb' },
      setupEnv: { TOKEN: 'Größe' },
      mcpServers: { db: {} },
      outputSchema: { title: 'Größe' },
      appendSystemPrompt: 'Größe',
    },
    window: 12_345,
  });
});

const wide = (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le');
const ifJson = (change) => (text, path) => (path.endsWith('.json') ? change(text) : text);
const latin1 = (text) => Buffer.from(text, 'latin1');

test.each([
  ['CRLF and a byte-order mark', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
  ['UTF-16, little-endian', wide],
  ['UTF-16, big-endian', (text) => wide(text).swap16()],
  ['no last newline', (text) => text.trimEnd()],
  ['CR alone', (text) => text.replaceAll('\n', '\r')],
  [
    'comments as fields',
    (text, path) =>
      /(muster|mcp|servers|settings)\.json$/.test(path)
        ? text.replace(/^{|(?<="(mcpServers|db)": ){/g, '{"//": "Ours",')
        : text,
  ],
  [
    'a comment in Latin-1',
    (text, path) => {
      const mark = /\.json$/.test(path) ? '//' : /\.env$|include$/.test(path) && '#';
      return mark ? Buffer.concat([latin1(`${mark} Prüfung\n`), Buffer.from(text)]) : text;
    },
  ],
  ['comments and trailing commas', ifJson((text) => `// Ours\n${text.replace(/\n}\n$/, ', /* no more */\n}')}`)],
])('%s: they are read the same', async (_, save) => {
  expect(await readAll(saved(all(SAMPLES, save)))).toEqual(clean);
});

test('prose in Latin-1 is used, and each file has a warning that names the line', async () => {
  const { agents, files } = await readAll(saved(all(PROSE, latin1)));
  expect([agents.files, files.instructions, files.skills, files.styles].flat()).toHaveLength(6);
  const warnings = [...agents.warnings, ...files.warnings];
  expect(warnings.map(({ file }) => file).sort()).toEqual(Object.keys(PROSE).sort());
  for (const { message } of warnings) expect(message).toMatch(/line \d is not UTF-8/);
});

test.each(Object.keys(EXACT))('%s is not used when it is in Latin-1, and the message says why', async (path) => {
  const problem = await readAll(saved({ [path]: latin1(EXACT[path]) })).then(
    ({ repoRules }) => repoRules.warnings[0].message,
    ({ message }) => message,
  );
  expect(problem).toMatch(/line \d+ is not UTF-8; save the file as UTF-8/);
});

test.each([
  ['secrets.env', Buffer.from('A=1\n', 'utf16le'), /--env-file: .*UTF-16 with a byte-order mark/],
  ['.muster.json', '{\n“verify”: "a"}', /line 2 \(only " is a quote/],
  ['.muster.json', '{\n\u00A0\u00A0"verify": "a"}', /line 2 \(it is a no-break space/],
  ['.muster.json', '```json\n{}\n```', /line 1 \(remove the lines/],
  ['.muster.json', '{"verify": "a",\n"verify": "b"}', /"verify" stands a second time on line 2/],
])('%s with a mistake is refused by its cause', async (path, content, cause) => {
  await expect(readAll(saved({ [path]: content }))).rejects.toThrow(cause);
});

test.each([wide, latin1])("init finds a manifest's tests however it is saved", async (save) => {
  const project = await Project.atHead(Git.isolated({ GIT_DIR: join(saved(all(MANIFEST, save)), '.git') }));
  expect((await propose(project)).verify).toBe('npm test');
});

test('a number among the vars of .muster.json is its text', async () => {
  const dir = mkdtempSync(join(scratch, 'plain-'));
  writeFiles(dir, { '.muster.json': json({ vars: { PORT: 3000, CI: true } }) });
  expect(await readCheckoutSettings(dir)).toEqual({ vars: { PORT: '3000', CI: 'true' } });
});

test('a rule holds with a no-break space, and with accents apart from their letters', async () => {
  expect(parseToolRule('Bash(git\u00A0push:*)')).toEqual(parseToolRule('Bash(git push:*)'));
  const names = ['NFC', 'NFD'].map((form) => 'Größe'.normalize(form));
  for (const glob of names) expect((await caughtPaths([glob], [...names, 'Grosse'])).caught).toEqual(names);
});

test.each([wide, (text) => `\uFEFF${text.replaceAll('\n', '\r')}`, (text) => latin1(`# Größe\n${text}`)])(
  "a package manager's settings reach commands however they are saved",
  async (save) => {
    const files = {
      '.npmrc': 'registry=https://npm.example/\n',
      '.pip/pip.conf': '[global]\nindex-url=https://pip.example/\n',
    };
    const home = mkdtempSync(join(scratch, 'home-'));
    writeFiles(home, all(files, save));
    expect((await readUserSettings({ HOME: home }, expect.unreachable)).homeFiles).toEqual(files);
  },
);
