// tsc emits only code. Prompts, migrations and the guide agent's manual are read at run time from beside it.
import { cpSync } from 'node:fs';
import { extname } from 'node:path';

for (const folder of ['prompts', 'schema/migrations']) {
  cpSync(folder, `dist/${folder}`, { recursive: true, filter: (path) => !path.endsWith('.ts') });
}
cpSync('docs', 'dist/docs', { recursive: true, filter: (path) => ['', '.md'].includes(extname(path)) });
