import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Git } from '../../workspace/git/git.ts';
import { findPersonalAgents, findProjectAgents, loadAgentFolder } from '../../workspace/project/agent-files/load.ts';
import { commitFiles, git, writeFiles } from '../support/git.ts';

const agent = (name) => `---\nname: ${name}\ndescription: Is ${name}.\n---\nBe ${name}.\n`;
const namesIn = ({ files }) => files.map(({ profile }) => profile.name);
const causesIn = ({ warnings }) => Object.fromEntries(warnings.map(({ file, message }) => [file, message]));

function folder(files, links = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'muster-test-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  writeFiles(dir, files);
  for (const [path, target] of Object.entries(links)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    symlinkSync(target, join(dir, path));
  }
  return dir;
}

async function project(dir, files = {}) {
  git(dir, 'init', '--quiet');
  commitFiles(dir, files);
  return loadAgentFolder('project', await findProjectAgents(Git.isolated({}, dir), 'HEAD'));
}

test('files are found at any depth and through links, but never outside the commit', async () => {
  const outside = folder({ 'secret.md': agent('secret') });
  const files = {
    '.claude/agents/a.md': agent('one'),
    '.claude/agents/deep/b é.MD': agent('two'),
    '.claude/agents/deep/twin.md': agent('ONE'),
    '.claude/agents/notes.txt': 'Not an agent.',
    '.claude/agents/huge.md': agent('huge').padEnd(300_000, 'x'),
    'shared/c.md': agent('three'),
    'more/d.md': agent('four'),
  };
  const loaded = await project(
    folder(files, {
      '.claude/agents/absolute.md': join(outside, 'secret.md'),
      '.claude/agents/broken.md': 'missing.md',
      '.claude/agents/circle': '../agents',
      '.claude/agents/linked.md': '../../shared/c.md',
      '.claude/agents/more': '../../more',
      '.claude/agents/up': '../../..',
    }),
  );
  expect(namesIn(loaded)).toEqual(['one', 'two', 'three', 'four']);
  expect(causesIn(loaded)).toEqual({
    '.claude/agents/absolute.md': expect.stringContaining('out of the repository'),
    '.claude/agents/up': expect.stringContaining('out of the repository'),
    '.claude/agents/broken.md': expect.stringContaining('link to nothing'),
    '.claude/agents/huge.md': expect.stringContaining('over 262144 bytes'),
    '.claude/agents/deep/twin.md': expect.stringContaining('.claude/agents/a.md has the same name'),
  });
});

test('the folder itself may be absent or a link, and its version follows what it leads to', async () => {
  expect(await project(folder({ '.claude': 'A file.' }))).toMatchObject({ files: [], warnings: [] });
  const away = await project(folder({}, { '.claude': folder({ 'agents/a.md': agent('away') }) }));
  expect(away).toMatchObject({ files: [], warnings: [{ file: '.claude/agents' }] });

  const dir = folder({ 'agents/a.md': agent('one') }, { '.claude/agents': '../agents' });
  const first = await project(dir);
  expect(namesIn(first)).toEqual(['one']);
  expect((await project(dir, { 'other.md': 'Text.' })).version).toBe(first.version);
  expect((await project(dir, { 'agents/a.md': agent('uno') })).version).not.toBe(first.version);
});

test('a folder past the limit loads up to it, and says so', async () => {
  const files = Array.from({ length: 1_002 }, (_, index) => [`agents/${index}.md`, agent(`a${index}`)]);
  const loaded = await loadAgentFolder('personal', await findPersonalAgents(folder(Object.fromEntries(files))));
  expect(loaded.files).toHaveLength(1_000);
  expect(Object.values(causesIn(loaded))).toEqual([expect.stringContaining('over 1000 Markdown files')]);
});

test('the personal folder may be absent, and its links may lead anywhere', async () => {
  const personal = async (dir) => loadAgentFolder('personal', await findPersonalAgents(dir));
  expect(await personal(folder({}))).toMatchObject({ files: [], warnings: [] });
  const dotfiles = folder({ 'a.md': agent('one') });
  const dir = folder({}, { 'agents/mine': dotfiles, 'agents/circle': '.', 'agents/broken.md': 'missing' });
  const loaded = await personal(dir);
  expect(namesIn(loaded)).toEqual(['one']);
  expect(Object.keys(causesIn(loaded))).toEqual([join(dir, 'agents/broken.md')]);
});
