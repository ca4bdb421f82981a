import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Beside each step's own inputs: the tools' versions and settings, and the steps themselves. */
const ALWAYS = ['package.json', 'package-lock.json', 'tsconfig.json', 'scripts'];

function filesIn(path) {
  if (!existsSync(path)) return [];
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path)
    .sort()
    .flatMap((name) => filesIn(join(path, name)));
}

/** Runs `build`, unless the folder `output` was built from these very inputs. Every test run builds first. */
export async function unlessUnchanged(output, inputs, build) {
  const hash = createHash('sha256');
  for (const file of [...ALWAYS, ...inputs].flatMap(filesIn)) hash.update(`\0${file}\0`).update(readFileSync(file));
  const [stamp, digest] = [join(output, '.inputs'), hash.digest('hex')];
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === digest) return;
  await build();
  writeFileSync(stamp, digest);
}
