// tsc emits only code. Prompts, migrations and the guide agent's manual are read at run time from beside it.
import { cpSync, rmSync } from 'node:fs';
import { extname } from 'node:path';

for (const folder of ['prompts', 'schema/migrations']) {
  cpSync(folder, `dist/${folder}`, { recursive: true, filter: (path) => !path.endsWith('.ts') });
}
// The guide searches the whole folder, so a page that has gone must not stay there.
rmSync('dist/docs', { recursive: true, force: true });
cpSync('docs', 'dist/docs', { recursive: true, filter: (path) => ['', '.md'].includes(extname(path)) });
