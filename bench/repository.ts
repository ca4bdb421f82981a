import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { range } from './figures.ts';

export const fileAt = (place: number): string => `src/part${Math.floor(place / 50)}/file${place}.js`;

export function makeRepository(parent: string, files = 500, lines = 200): string {
  const dir = mkdtempSync(join(parent, 'repo-'));
  for (const place of range(files)) {
    const path = join(dir, fileAt(place));
    mkdirSync(dirname(path), { recursive: true });
    const values = range(lines - 1).map((line) => `export const value${line} = ${place * line};\n`);
    writeFileSync(path, `// File ${place}\n${values.join('')}`);
  }
  writeFileSync(join(dir, '.gitignore'), 'node_modules/\ndist/\n*.log\n');
  const env = { PATH: process.env.PATH, HOME: parent };
  const identity = ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.invalid', '-c', 'gc.auto=0'];
  for (const args of [
    ['init', '-q', '-b', 'main'],
    ['add', '-A'],
    ['commit', '-q', '-m', 'Start'],
    ['repack', '-adq'],
  ])
    execFileSync('git', [...identity, ...args], { cwd: dir, env });
  return dir;
}
