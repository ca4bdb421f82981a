import { z } from 'zod';
import { namedObject } from '../basics/fields.ts';
import type { FileWarning, FolderSource } from './agent-file.ts';

/** Which files bring an instruction file up when an agent touches them. Null shows it from the start. */
export type Scope = { folder: string } | { globs: string[] } | null;

/** A CLAUDE.md, an AGENTS.md, a rule, or a file that one of them imports. */
export interface InstructionFile {
  path: string;
  scope: Scope;
  text: string;
}

/** A skill or a command, without its text. */
export interface SkillProfile {
  name: string;
  description: string;
  kind: 'skill' | 'command';
  path: string;
  argumentHint: string;
  argumentNames: string[];
  byModel: boolean;
  byUser: boolean;
  /** Allow rules that hold while it is in use. For a project's skill, those in `RepoRules` count instead. */
  allowedTools?: string[];
}

export interface Skill {
  profile: SkillProfile;
  body: string;
  /** The other files of a personal skill, by their paths in its folder. A project's are in every worktree. */
  files: { path: string; mode: number; base64: string }[];
}

/** A file in `output-styles`. */
export interface StyleFile {
  name: string;
  path: string;
  text: string;
}

/** The instructions, skills and output styles of a commit, or of the personal directory. */
export interface ProjectFiles {
  source: FolderSource;
  version: string;
  instructions: InstructionFile[];
  skills: Skill[];
  styles: StyleFile[];
  warnings: FileWarning[];
}

export const ProjectFile = namedObject('ProjectFile', {
  kind: z.enum(['instructions', 'skill', 'command', 'output-style']).describe('What agents use it as.'),
  source: z
    .enum(['personal', 'project'])
    .describe("`project` is from the repository, and `personal` from the user's own files."),
  file: z.string().describe('Its path.'),
  name: z.string().nullable().describe('Of a skill, a command or an output style.'),
  paths: z.array(z.string()).nullable().describe('Instructions that wait until one of these is touched.'),
});
export type ProjectFile = z.infer<typeof ProjectFile>;

export const pathsOf = (scope: Scope): string[] | null =>
  scope && ('folder' in scope ? [`${scope.folder}/**`] : scope.globs);

/** These two are relative to a worktree's root, so that they hold on whichever machine its agent goes on. */
export const PERSONAL_SKILLS_FOLDER = '../output/skills';
export const MANUAL_FOLDER = '../output/muster-docs';

export const PROJECT_FILE_LIMITS = {
  files: 1_000,
  fileBytes: 256 * 1024,
  folderBytes: 16 * 1024 * 1024,
  /** Files of any kind, folders and links that are looked at in one folder. */
  entries: 10_000,
  linkedFolders: 50,
  frontMatterChars: 32_000,
  nameChars: 100,
  importHops: 4,
  /** Of the instructions from one source that are shown at the start, and of those that one call brings up. */
  instructionChars: 100_000,
  globs: 100,
  globChars: 200,
  /** Runs of `*` in one glob. Matching slows down with their number. */
  globStars: 6,
  skillDescriptionChars: 1_536,
  /** What its arguments may add to a skill, however often it names them. */
  argumentChars: 1_000_000,
  preloadedSkills: 20,
  /** Of the `allowed-tools` of all a project's skills. */
  skillToolChars: 200_000,
} as const;

/** A command in a skill, whose output its author expects in its place. */
export const INLINE_COMMAND = /(?<!\S)!`[^`\n]+`|^```!/m;
