import { z } from 'zod';
import { cargoRegistries } from '../../workspace/environment/registries.ts';
import type { Project } from './project.ts';
import type { Recipe } from './recipe.ts';
import { configuredRegistries } from './registries.ts';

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

async function registries(): Promise<string[]> {
  return [...(await configuredRegistries(/^\.cargo\/|^CARGO_REGISTRIES_/)), ...(await cargoRegistries(process.env))];
}
