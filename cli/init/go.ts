import type { Project } from './project.ts';
import type { Recipe } from './recipe.ts';
import { askTool, urlsIn } from './registries.ts';

export async function detectGo(project: Project): Promise<Recipe | null> {
  if (!project.has('go.mod', 'go.work')) return null;
  return {
    name: 'go',
    setup: project.has('vendor/modules.txt') ? null : 'go mod download',
    // In a workspace, "./..." leaves out the other modules.
    verify: project.has('go.work') ? `go test $(go list -m -f '{{.Dir}}/...')` : 'go test ./...',
    registries,
  };
}

async function registries(): Promise<string[]> {
  const [proxies = '', checksums = ''] = (await askTool('go', ['env', 'GOPROXY', 'GOSUMDB'])).split('\n');
  // The database of checksums is "off" or "NAME[+KEY] [URL]".
  const [, name, url] = /^([\w-]+\.[\w.-]+)\S*(?: (\S+))?/.exec(checksums) ?? [];
  return [...urlsIn(proxies.replace(/[,|]/g, ' ')), ...(name ? [url ?? `https://${name}`] : [])];
}
