import { goRegistries } from '../../workspace/environment/registries.ts';
import type { Project } from './project.ts';
import type { Recipe } from './recipe.ts';

export async function detectGo(project: Project): Promise<Recipe | null> {
  if (!project.has('go.mod', 'go.work')) return null;
  return {
    name: 'go',
    setup: project.has('vendor/modules.txt') ? null : 'go mod download',
    // In a workspace, "./..." leaves out the other modules.
    verify: project.has('go.work') ? `go test $(go list -m -f '{{.Dir}}/...')` : 'go test ./...',
    registries: () => goRegistries(process.env),
  };
}
