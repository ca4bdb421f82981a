import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import type { Project } from './project.ts';
import type { Recipe } from './recipe.ts';
import { configuredRegistries, urlsIn } from './registries.ts';

const Manifest = z.object({ workspace: z.unknown().optional() });

export async function detectCargo(project: Project): Promise<Recipe | null> {
  if (!project.has('Cargo.toml')) return null;
  const { workspace } = await project.manifest('Cargo.toml', Manifest);
  const locked = project.has('Cargo.lock') ? ' --locked' : '';
  return {
    name: 'cargo',
    setup: `cargo fetch${locked}`,
    verify: `cargo test${workspace === undefined ? '' : ' --workspace'}${locked}`,
    registries,
  };
}

/**
 * Stable Cargo has no command that prints its registries. Besides its settings, it keeps a folder for each that it has
 * used, named HOST-HASH, with that registry's own word on where the downloads are.
 */
async function registries(): Promise<string[]> {
  const indexes = join(process.env.CARGO_HOME || join(homedir(), '.cargo'), 'registry/index');
  const urls = await configuredRegistries(/^\.cargo\/|^CARGO_REGISTRIES_/);
  for (const name of existsSync(indexes) ? await readdir(indexes) : []) {
    const settings = join(indexes, name, 'config.json');
    if (!existsSync(settings)) continue;
    const [downloads = ''] = /"dl"\s*:\s*"[^"]*"/.exec(await readFile(settings, 'utf8')) ?? [];
    urls.push(`https://${name.replace(/-\w+$/, '')}`, ...urlsIn(downloads));
  }
  return urls;
}
