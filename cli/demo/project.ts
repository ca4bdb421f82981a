import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Git } from '../../workspace/git/git.ts';

export const moduleOf = (name: string, body: string): string =>
  `export function ${name}(text) {\n  return ${body};\n}\n`;

export const testOf = (
  name: string,
  input: string,
  expected: string,
): string => `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ${name} } from '../src/${name}.js';

test('${name}', () => assert.equal(${name}('${input}'), ${expected}));
`;

const FILES = {
  'package.json': '{ "name": "textkit", "type": "module", "scripts": { "test": "node --test" } }\n',
  'README.md': '# textkit\n\nSmall helpers for text.\n\n- `capitalize(text)`\n',
  'src/capitalize.js': moduleOf('capitalize', 'text.charAt(0).toUpperCase() + text.slice(1)'),
  'test/capitalize.test.js': testOf('capitalize', 'muster', "'Muster'"),
};

/** A small library with one commit, for the demo's team to extend. */
export async function generateProject(dir: string): Promise<void> {
  for (const [path, content] of Object.entries(FILES)) {
    await mkdir(dirname(join(dir, path)), { recursive: true });
    await writeFile(join(dir, path), content);
  }
  const git = Git.isolated({}, dir);
  await git.run(['init', '--quiet', '--initial-branch=main']);
  await git.run(['add', '--all']);
  await git.run(['commit', '--quiet', '--message', 'Start textkit']);
}
