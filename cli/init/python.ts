import { dirname } from 'node:path/posix';
import { z } from 'zod';
import { pipRegistries, urlsIn } from '../../workspace/environment/registries.ts';
import type { Project } from './project.ts';
import { inTurn, type Recipe } from './recipe.ts';
import { configuredRegistries } from './registries.ts';

const Lists = z.record(z.string(), z.array(z.unknown())).default({});
const Indexes = z.array(z.object({ url: z.string().optional() })).default([]);

const PyProject = z.object({
  project: z.object({ 'optional-dependencies': Lists }).optional(),
  'build-system': z.unknown().optional(),
  'dependency-groups': Lists,
  tool: z
    .object({
      uv: z.object({ index: Indexes }).optional(),
      poetry: z.object({ source: Indexes }).optional(),
    })
    .default({}),
});
type PyProject = z.infer<typeof PyProject>;

/** Names go into a command, so each of these patterns lets through only what a shell takes as it is. */
const FOR_TESTS = [/^test(s|ing)?$/, /^dev(elop(ment)?)?$/];
const REQUIREMENTS = /^requirements(\/(base|common|main))?\.txt$/;
const TEST_REQUIREMENTS = [
  /^(requirements[-_/]test(s|ing)?|tests?[-_/]requirements)\.txt$/,
  /^(requirements[-_/]dev(elopment)?|dev[-_]requirements)\.txt$/,
];
const TEST_FILE = /(^|\/)(test[^/]*|[^/]*_test)\.py$/;
const PLAIN_PATH = /^\w[\w./-]*$/;

interface Installer {
  name: string;
  setup: string | null;
  /** What comes before `python` or `pytest`, for the installed one to run. */
  prefix: string;
}

export async function detectPython(project: Project): Promise<Recipe | null> {
  const requirements = [[REQUIREMENTS], TEST_REQUIREMENTS].flatMap(
    (patterns) => bestMatch(project.files, patterns) ?? [],
  );
  // A name such as test_data.py does not make a test.
  const hasTests = await project.mentions('def test|TestCase|pytest|unittest', '**/test*.py', '**/*_test.py');
  const testFiles = hasTests ? project.files.filter((path) => TEST_FILE.test(path)) : [];
  const hasManifest = project.has('pyproject.toml', 'setup.py', 'setup.cfg') || requirements.length > 0;
  if (!hasManifest && !testFiles.some((path) => /^(tests?\/)?[^/]+$/.test(path))) return null;

  const manifest = await project.manifest('pyproject.toml', PyProject);
  const isUnittest = testFiles.length > 0 && !(await usesPytest(project, requirements));
  const unittest = isUnittest ? unittestArguments(project, testFiles) : null;
  const needsPytest = testFiles.length > 0 && unittest === null;
  const { name, setup, prefix } = await installerOf(project, manifest, requirements, needsPytest);
  return {
    name,
    setup,
    verify: testFiles.length === 0 ? null : `${prefix}python -m ${unittest ?? 'pytest'}`,
    lacksManifest: !hasManifest,
    async registries() {
      const { uv, poetry } = manifest.tool;
      const listed = await Promise.all(requirements.map((path) => project.text(path)));
      return [
        // Neither uv nor poetry prints its default index, which is pip's.
        ...(await pipRegistries(process.env)),
        ...(name === 'uv' ? await configuredRegistries(/uv\.toml$|^UV_.*INDEX/) : []),
        ...urlsIn(listed.join('\n'), /^\s*(-i|--(extra-)?index-url)\b/),
        ...[...(uv?.index ?? []), ...(poetry?.source ?? [])].flatMap(({ url }) => url ?? []),
      ];
    },
  };
}

async function usesPytest(project: Project, requirements: string[]): Promise<boolean> {
  if (project.files.some((path) => /(^|\/)(conftest\.py|\.?pytest\.(ini|toml))$/.test(path))) return true;
  const configuration = ['pyproject.toml', 'setup.py', 'setup.cfg', 'tox.ini', ...requirements];
  if (await project.mentions('pytest', ...configuration, '**/test*.py')) return true;
  return !(await project.mentions('TestCase', '**/test*.py'));
}

/** Before Python 3.12, unittest passes when it finds no test. So this is null unless it is sure to find them. */
function unittestArguments(project: Project, testFiles: string[]): string | null {
  const isImportable = (folder: string): boolean =>
    folder === '.' || (project.has(`${folder}/__init__.py`) && isImportable(dirname(folder)));
  if (testFiles.some((path) => !/(^|\/)test\w*\.py$/.test(path))) return null;
  const [first = '', ...others] = new Set(testFiles.map((path) => dirname(path)));
  if ([first, ...others].every(isImportable)) return 'unittest';
  return others.length === 0 && PLAIN_PATH.test(first) ? `unittest discover -s ${first}` : null;
}

/** The patterns are in the order of preference. */
const bestMatch = (names: string[], patterns: RegExp[]): string | undefined =>
  patterns.flatMap((pattern) => names.filter((name) => pattern.test(name)))[0];

async function installerOf(
  project: Project,
  manifest: PyProject,
  requirements: string[],
  needsPytest: boolean,
): Promise<Installer> {
  const extra = bestMatch(Object.keys(manifest.project?.['optional-dependencies'] ?? {}), FOR_TESTS);
  const group = bestMatch(Object.keys(manifest['dependency-groups']), FOR_TESTS);
  const withFlag = (flag: string, value: string | undefined): string => (value ? ` ${flag} ${value}` : '');
  if (project.has('uv.lock') || (manifest.tool.uv && manifest.project && !project.has('poetry.lock'))) {
    const sync = `uv sync${project.has('uv.lock') ? ' --locked' : ''}${withFlag('--extra', extra)}${withFlag('--group', group)}`;
    const lacksPytest = needsPytest && !(await project.mentions('"pytest', 'pyproject.toml', 'uv.lock'));
    return { name: 'uv', setup: inTurn([sync, lacksPytest && 'uv pip install pytest']), prefix: 'uv run --no-sync ' };
  }
  if (project.has('poetry.lock') || manifest.tool.poetry)
    return { name: 'poetry', setup: `poetry install${withFlag('--extras', extra)}`, prefix: 'poetry run ' };

  const isPackage = manifest.project !== undefined || manifest['build-system'] !== undefined || project.has('setup.py');
  const packages = [
    ...(isPackage ? [extra ? `-e '.[${extra}]'` : '-e .'] : []),
    ...requirements.map((path) => `-r ${path}`),
    ...(group ? [`--group ${group}`] : []),
    ...(needsPytest ? ['pytest'] : []),
  ];
  const setup = inTurn([
    'python3 -m venv .venv',
    // Groups came with pip 25.1.
    group !== undefined && '.venv/bin/pip install --upgrade pip',
    packages.length > 0 && `.venv/bin/pip install ${packages.join(' ')}`,
  ]);
  return { name: 'pip', setup, prefix: '.venv/bin/' };
}
