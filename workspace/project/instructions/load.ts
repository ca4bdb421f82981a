import { hash } from 'node:crypto';
import { readdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { describeError, systemCode } from '../../../schema/basics/errors.ts';
import type { FileWarning, FolderSource } from '../../../schema/project/agent-file.ts';
import type { ProjectFiles } from '../../../schema/project/project-files.ts';
import type { Git } from '../../git/git.ts';
import { parseFolder } from '../files/folder.ts';
import { type FileTree, listPaths, treeOfCommit, treeOnDisk } from '../files/tree.ts';
import { loadInstructions, type Root } from './instructions.ts';
import { parseRule } from './rules.ts';
import { attachFiles, findSkills, loadSkills, type SkillFolder } from './skills.ts';

/** A folder's instruction files, in the order in which they are shown. */
const NAMES = ['CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md', 'AGENTS.md', 'AGENTS.override.md'];
const MOST_WARNINGS = 1_000;

/** Skills can be many, so they are parsed only once `version` has shown that something has changed. */
export interface FoundFiles {
  version: string;
  load(): Promise<ProjectFiles>;
}

export async function findProjectFiles(git: Git, commit: string): Promise<FoundFiles> {
  const tree = treeOfCommit(git, commit);
  const pathspecs = ['.claude', '.agents', ...NAMES.map((name) => `:(glob,icase)**/${name}`)];
  const { paths, truncated } = await listPaths(git, commit, pathspecs);
  const has = (folder: string): boolean => paths.some((path) => `${path}/`.startsWith(`${folder}/`));
  const places: [SkillFolder['kind'], string][] = [
    ['skill', '.claude/skills'],
    ['skill', '.agents/skills'],
    ['command', '.claude/commands'],
  ];
  return findFiles('project', tree, {
    // Git lists a `.claude` that is a link, and not what is in it.
    roots: rootsAmong(paths.map((path) => (path === '.claude' ? '.claude/CLAUDE.md' : path))),
    rules: has('.claude') ? '.claude/rules' : null,
    skills: await Promise.all(
      places.filter(([, root]) => has(dirname(root))).map((place) => findSkills(tree, ...place)),
    ),
    warnings: truncated ? [{ file: '.', message: 'It has too many project files to list. Some are not loaded.' }] : [],
  });
}

export async function loadPersonalFiles(claudeDir: string, home: string): Promise<ProjectFiles> {
  const tree = treeOnDisk(home);
  const warnings: FileWarning[] = [];
  const names = await readdir(claudeDir).catch((error: unknown) => {
    if (systemCode(error) !== 'ENOENT')
      warnings.push({ file: claudeDir, message: `Not loaded: ${describeError(error)}.` });
    return [];
  });
  const skillsRoot = join(claudeDir, 'skills');
  const found = await findFiles('personal', tree, {
    roots: rootsAmong(names).map((root) => ({ ...root, path: join(claudeDir, root.path) })),
    rules: join(claudeDir, 'rules'),
    skills: [
      await findSkills(tree, 'skill', skillsRoot),
      await findSkills(tree, 'command', join(claudeDir, 'commands')),
    ],
    warnings,
  });
  const files = await found.load();
  return { ...files, warnings: distinct([...files.warnings, ...(await attachFiles(tree, skillsRoot, files.skills))]) };
}

/** Outer folders come before inner ones. */
function rootsAmong(paths: string[]): Root[] {
  const files = paths.toSorted().flatMap((path) => {
    const rank = NAMES.findLastIndex((name) => `/${path.toLowerCase()}`.endsWith(`/${name.toLowerCase()}`));
    const folder = path.slice(0, -(NAMES[rank] ?? '').length).replace(/\/$/, '');
    // An agent or a command may be named claude.md.
    return rank === -1 || /(^|\/)\.claude\//.test(folder) ? [] : [{ path, rank, folder }];
  });
  const ranked = (name: string): typeof files => files.filter(({ rank }) => NAMES[rank] === name);
  const overridden = new Set(ranked('AGENTS.override.md').map(({ folder }) => folder));
  return files
    .filter(({ rank, folder }) => NAMES[rank] !== 'AGENTS.md' || !overridden.has(folder))
    .sort((one, other) => one.folder.length - other.folder.length || one.rank - other.rank)
    .map(({ path, folder }) => ({ path, scope: folder === '' ? null : { folder } }));
}

async function findFiles(
  source: FolderSource,
  tree: FileTree,
  places: { roots: Root[]; rules: string | null; skills: SkillFolder[]; warnings: FileWarning[] },
): Promise<FoundFiles> {
  const rules = places.rules === null ? null : await parseFolder(await tree.folder(places.rules), parseRule);
  const { instructions, warnings } = await loadInstructions(tree, [...places.roots, ...(rules?.parsed ?? [])]);
  const known = [...places.warnings, ...warnings, ...(rules?.warnings ?? [])];
  const version = hash(
    'sha256',
    JSON.stringify([instructions, known, places.skills.map(({ found }) => found.version)]),
  );
  return {
    version,
    async load() {
      const { skills, warnings } = await loadSkills(places.skills);
      return { source, version, instructions, skills, warnings: distinct([...known, ...warnings]) };
    },
  };
}

function distinct(warnings: FileWarning[]): FileWarning[] {
  return [...new Map(warnings.map((one) => [`${one.file}\n${one.message}`, one])).values()].slice(0, MOST_WARNINGS);
}
