// tsc emits only code. Prompts and migrations are read at run time from beside it.
import { cpSync } from 'node:fs';

for (const folder of ['prompts', 'schema/migrations']) {
  cpSync(folder, `dist/${folder}`, { recursive: true, filter: (path) => !path.endsWith('.ts') });
}
