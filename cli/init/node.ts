import { z } from 'zod';
import {
  classicYarnRegistries,
  NPM_REGISTRY_LINE,
  npmRegistries,
  urlsIn,
  yarnRegistries,
} from '../../workspace/environment/registries.ts';
import type { Project } from './project.ts';
import { inTurn, type Recipe } from './recipe.ts';
import { configuredRegistries } from './registries.ts';

const Package = z.object({
  packageManager: z.string().default(''),
  scripts: z.object({ test: z.string(), pretest: z.string(), build: z.string() }).partial().default({}),
  workspaces: z.unknown().optional(),
});
type Package = z.infer<typeof Package>;

interface Manager {
  program: string;
  install: string;
  /** Runs a script in each workspace that has it, a package's dependencies first where the manager can. */
  everywhere(script: string): string;
  registries(): Promise<string[]>;
}

async function listedRegistries(program: 'npm' | 'pnpm'): Promise<string[]> {
  const told = await npmRegistries(process.env, program);
  // npm keeps to itself an address that has a password in it.
  return [...(await configuredRegistries(/^(\.npmrc|npm_config_.*registry)$/i)), ...told];
}

export async function detectNode(project: Project): Promise<Recipe | null> {
  if (!project.has('package.json')) return null;
  const manifest = await project.manifest('package.json', Package);
  const manager = await managerOf(project, manifest);
  return {
    name: manager.program,
    setup: manager.install,
    verify: rootTests(manifest, manager) ?? (await workspaceTests(project, manifest, manager)),
    async registries() {
      const own = await Promise.all(['.npmrc', '.yarnrc', '.yarnrc.yml'].map((path) => project.text(path)));
      const told = await manager.registries();
      // The others fall back on npm's settings too.
      return [
        ...(told.length > 0 ? told : await listedRegistries('npm')),
        ...urlsIn(own.join('\n'), NPM_REGISTRY_LINE),
      ];
    },
  };
}

async function managerOf(project: Project, { packageManager }: Package): Promise<Manager> {
  const [, declared, version = ''] = /^(npm|pnpm|yarn)@(\d[\w.-]*)/.exec(packageManager) ?? [];
  const hasNpmLock = project.has('package-lock.json', 'npm-shrinkwrap.json');
  const locked = project.has('pnpm-lock.yaml', 'pnpm-workspace.yaml') ? 'pnpm' : project.has('yarn.lock') && 'yarn';
  const program = declared ?? (locked || 'npm');
  if (program === 'npm') {
    return {
      program,
      install: hasNpmLock ? 'npm ci' : 'npm install --no-package-lock',
      everywhere: (script) => `npm run ${script} --workspaces --if-present`,
      registries: () => listedRegistries('npm'),
    };
  }
  if (program === 'pnpm') {
    return {
      program,
      install: `pnpm install ${project.has('pnpm-lock.yaml') ? '--frozen-lockfile' : '--no-lockfile'}`,
      everywhere: (script) => `pnpm --recursive run ${script}`,
      registries: () => listedRegistries('pnpm'),
    };
  }
  const isClassic = declared
    ? version.startsWith('1.')
    : !project.has('.yarnrc.yml') && !(await project.mentions('^__metadata:', 'yarn.lock'));
  if (isClassic) {
    return {
      program,
      install: `yarn install ${project.has('yarn.lock') ? '--frozen-lockfile' : '--no-lockfile'}`,
      everywhere: (script) => `yarn workspaces run ${script}`,
      registries: () => classicYarnRegistries(process.env),
    };
  }
  return {
    program,
    install: project.has('yarn.lock') ? 'yarn install --immutable' : 'yarn install',
    everywhere: (script) => `yarn workspaces foreach --all --topological run ${script}`,
    registries: () => yarnRegistries(process.env, declared && `yarn@${version}`),
  };
}

function rootTests({ scripts: { test = '', pretest = '', build } }: Package, { program }: Manager): string | null {
  // What `npm init` writes.
  if (test.trim() === '' || test.includes('no test specified')) return null;
  // These two watch for changes even without a terminal.
  const once = /\b(react-scripts|craco) test\b/.test(test) ? 'CI=true ' : '';
  const needsBuild = build !== undefined && !/\bbuild\b/.test(`${pretest} ${test}`);
  return inTurn([needsBuild && `${program} run build`, `${once}${program} test`]);
}

async function workspaceTests(project: Project, manifest: Package, manager: Manager): Promise<string | null> {
  if (manifest.workspaces === undefined && !project.has('pnpm-workspace.yaml')) return null;
  const anyHas = (script: string): Promise<boolean> => project.mentions(`"${script}" *: *"`, '*/**/package.json');
  if (!(await anyHas('test'))) return null;
  const build = manifest.scripts.build
    ? `${manager.program} run build`
    : (await anyHas('build')) && manager.everywhere('build');
  return inTurn([build, manager.everywhere('test')]);
}
