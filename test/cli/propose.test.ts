// What `muster init` proposes for each kind of project. init.test.ts runs the command and its trial.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { Project } from '../../cli/init/project.ts';
import { propose } from '../../cli/init/propose.ts';
import { hostsOf } from '../../cli/init/registries.ts';
import { userGit } from '../../workspace/source/source.ts';
import { commitFiles, git, writeFiles } from '../support/git.ts';

const scratch = mkdtempSync(join(tmpdir(), 'muster-test-'));
afterAll(() => rmSync(scratch, { recursive: true }));
afterEach(() => vi.unstubAllEnvs());

async function proposalFor(files, onlyOnDisk = {}) {
  const dir = mkdtempSync(join(scratch, 'repo-'));
  git(dir, 'init', '--quiet');
  commitFiles(dir, files);
  writeFiles(dir, onlyOnDisk);
  return propose(await Project.atHead(userGit({ PATH: process.env.PATH }, dir)));
}

/** Leaves git as the only program, and spares each case the start of a package manager. */
function withoutTools() {
  vi.stubEnv('CARGO_HOME', join(scratch, 'no-cargo'));
  const { PATH } = process.env;
  const bin = mkdtempSync(join(scratch, 'bin-'));
  symlinkSync(
    execFileSync('sh', ['-c', 'command -v git'], { env: { PATH }, encoding: 'utf8' }).trim(),
    join(bin, 'git'),
  );
  vi.stubEnv('PATH', bin);
}

const manifest = (fields) => ({ 'package.json': JSON.stringify(fields) });
const TESTED = { scripts: { test: 'jest' } };
const PYTEST = { 'tests/test_a.py': 'def test_a(): pass' };
const UNITTEST = 'class A(unittest.TestCase): pass';
const VENV = 'python3 -m venv .venv';
const PIP = `${VENV} && .venv/bin/pip install`;

test.each([
  ['npm', { ...manifest(TESTED), 'package-lock.json': '{}' }, 'npm ci', 'npm test'],
  [
    'npm with a build, saved on Windows',
    { 'package.json': '\uFEFF{\r\n"scripts": {"test": "jest", "build": "tsc"}\r\n}' },
    'npm install --no-package-lock',
    'npm run build && npm test',
  ],
  [
    'npm whose tests build',
    manifest({ scripts: { pretest: 'npm run build', test: 'react-scripts test', build: 'tsc' } }),
    'npm install --no-package-lock',
    'CI=true npm test',
  ],
  [
    'npm with no tests',
    manifest({ scripts: { test: 'echo "Error: no test specified" && exit 1' }, workspaces: ['a'] }),
    'npm install --no-package-lock',
    null,
  ],
  [
    'a pnpm workspace',
    {
      ...manifest({}),
      'pnpm-lock.yaml': '',
      'pnpm-workspace.yaml': '',
      'packages/a/package.json': '{"scripts": {"test": "jest", "build": "tsc"}}',
    },
    'pnpm install --frozen-lockfile',
    'pnpm --recursive run build && pnpm --recursive run test',
  ],
  ['classic yarn', { ...manifest(TESTED), 'yarn.lock': '# v1' }, 'yarn install --frozen-lockfile', 'yarn test'],
  ['berry', { ...manifest(TESTED), 'yarn.lock': '__metadata:\n' }, 'yarn install --immutable', 'yarn test'],
  [
    'a declared manager beside a stale lock file',
    { ...manifest({ ...TESTED, packageManager: 'yarn@4.1.0+sha224.ab' }), 'yarn.lock': '', 'pnpm-lock.yaml': '' },
    'yarn install --immutable',
    'yarn test',
  ],
  [
    'uv',
    { 'pyproject.toml': '[project.optional-dependencies]\r\ntest = ["pytest"]', 'uv.lock': '', ...PYTEST },
    'uv sync --locked --extra test',
    'uv run --no-sync python -m pytest',
  ],
  ['poetry', { 'pyproject.toml': '[tool.poetry]', ...PYTEST }, 'poetry install', 'poetry run python -m pytest'],
  [
    'pip with a package',
    { 'pyproject.toml': '[project.optional-dependencies]\ndev = []\ntests = []\n"test; x" = []', ...PYTEST },
    `${PIP} -e '.[tests]' pytest`,
    '.venv/bin/python -m pytest',
  ],
  [
    'pip with requirements',
    { 'requirements.txt': '', 'requirements-dev.txt': 'pytest', 'docs/requirements.txt': '', 'test_a.py': UNITTEST },
    `${PIP} -r requirements.txt -r requirements-dev.txt pytest`,
    '.venv/bin/python -m pytest',
  ],
  ['unittest', { 'tests/__init__.py': '', 'tests/test_a.py': UNITTEST }, VENV, '.venv/bin/python -m unittest'],
  [
    'unittest outside a package',
    { 'tests/test_a.py': UNITTEST },
    VENV,
    '.venv/bin/python -m unittest discover -s tests',
  ],
  [
    'tests that unittest would not all find',
    { 'tests/test_a.py': UNITTEST, 'tests/more/test_b.py': UNITTEST },
    `${PIP} pytest`,
    '.venv/bin/python -m pytest',
  ],
  ['cargo', { 'Cargo.toml': '[package]' }, 'cargo fetch', 'cargo test'],
  [
    'a cargo workspace',
    { 'Cargo.toml': '[workspace]', 'Cargo.lock': '' },
    'cargo fetch --locked',
    'cargo test --workspace --locked',
  ],
  ['go, beside tooling', { 'go.mod': '', ...manifest({}), Makefile: 'test:' }, 'go mod download', 'go test ./...'],
  ['make', { Makefile: '.PHONY: test\r\ntest := x\r\nall: a\r\nlint check: all\r\n' }, null, 'make all && make check'],
  [
    'two languages',
    { 'go.mod': '', 'vendor/modules.txt': '', ...manifest(TESTED), 'package-lock.json': '' },
    'npm ci',
    'go test ./... && npm test',
  ],
])('%s', async (_, files, setup, verify) => {
  withoutTools();
  expect(await proposalFor(files)).toMatchObject({ setup, verify });
});

test('a stray Python file does not make a Python project', async () => {
  withoutTools();
  const cases = [
    { ...manifest(TESTED), 'test_data.py': 'def test_data(): pass' },
    { ...manifest(TESTED), 'test_data.py': 'ROWS = []', 'requirements.txt': 'mkdocs' },
    { ...manifest({}), 'test_data.py': 'ROWS = []' },
  ];
  for (const files of cases) expect((await proposalFor(files)).tools).toEqual(['npm']);
});

test('only what is committed counts, and a manifest with a mistake is named', async () => {
  withoutTools();
  expect((await proposalFor(manifest(TESTED), { 'package-lock.json': '{}' })).setup).not.toBe('npm ci');
  await expect(proposalFor({ 'Cargo.toml': '[package' })).rejects.toThrow(/^Cargo.toml cannot be read/);
  await expect(proposalFor(manifest({ scripts: { test: 1 } }))).rejects.toThrow(/package.json .* scripts.test/);
});

test("hosts are those that pip and cargo use here, and the project's own", async () => {
  vi.stubEnv('PIP_INDEX_URL', 'https://me:hunter2@python.example/simple');
  vi.stubEnv('PIP_EXTRA_INDEX_URL', 'https://extra.example:8443/simple');
  vi.stubEnv('CARGO_HOME', join(scratch, 'cargo'));
  writeFiles(scratch, {
    'cargo/config.toml': '[source.mirror]\nregistry = "sparse+https://mirror.rust.example/"',
    'cargo/registry/index/index.rust.example-1949cf8c/config.json':
      '{"dl": "https://files.rust.example/{crate}", "api": "https://publish.example"}',
  });
  const files = { 'Cargo.toml': '', 'requirements.txt': '--extra-index-url https://ours.example/x', ...PYTEST };
  const hasPip = spawnSync('python3', ['-m', 'pip', '--version']).status === 0;
  expect((await proposalFor(files)).allowedHosts).toEqual([
    ...['mirror.rust.example', 'index.rust.example', 'files.rust.example'],
    ...(hasPip ? ['python.example', 'extra.example:8443'] : []),
    'ours.example',
  ]);
});

test('no part of an address but its host and port is kept', () => {
  expect(
    hostsOf([
      'https://me:p@ss@A.example/hunter2/?key=hunter2',
      'https://a.example/@scope/',
      'https://hunter2/more@b.example/',
      'https://me:123#hunter2@b.example/',
      // biome-ignore lint/suspicious/noTemplateCurlyInString: as an .npmrc has it
      'https://${REGISTRY}/',
      'https://*.example/',
      'http://localhost/',
      'https://10.0.0.5/',
    ]),
  ).toEqual(['a.example', 'localhost:80', '10.0.0.5:443']);
});
