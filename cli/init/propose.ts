import { detectCargo } from './cargo.ts';
import { detectGo } from './go.ts';
import { detectMake } from './make.ts';
import { detectNode } from './node.ts';
import type { Project } from './project.ts';
import { detectPython } from './python.ts';
import { type Detector, inTurn, type Recipe } from './recipe.ts';
import { hostsOf } from './registries.ts';

const LANGUAGES: Detector[] = [detectCargo, detectGo, detectPython, detectNode];

export interface Proposal {
  /** The tools that the project was found to use. */
  tools: string[];
  setup: string | null;
  verify: string | null;
  allowedHosts: string[];
  /** Package managers that named no registry. */
  silent: string[];
}

export const NO_PROPOSAL: Proposal = { tools: [], setup: null, verify: null, allowedHosts: [], silent: [] };

export async function propose(project: Project): Promise<Proposal> {
  const recipes = await chooseRecipes(project);
  const hosts = await Promise.all(recipes.map(async ({ registries }) => registries && hostsOf(await registries())));
  return {
    tools: recipes.map(({ name }) => name),
    setup: inTurn(recipes.map(({ setup }) => setup)),
    verify: inTurn(recipes.map(({ verify }) => verify)),
    allowedHosts: [...new Set(hosts.flatMap((list) => list ?? []))],
    silent: recipes.filter((_, index) => hosts[index]?.length === 0).map(({ name }) => name),
  };
}

/** A manifest with no tests beside one with tests is there for tooling, and a Makefile then only wraps the rest. */
async function chooseRecipes(project: Project): Promise<Recipe[]> {
  const found = (await Promise.all(LANGUAGES.map((detect) => detect(project)))).filter((recipe) => recipe !== null);
  const tested = found.filter(({ verify }) => verify !== null);
  const declared = tested.filter(({ lacksManifest }) => !lacksManifest);
  if (tested.length > 0) return declared.length > 0 ? declared : tested;
  const make = await detectMake(project);
  return make ? [...found, make] : found;
}
