import type { Project } from './project.ts';

/** How one kind of project is installed and tested. */
export interface Recipe {
  /** The package manager or build tool. */
  name: string;
  setup: string | null;
  /** Null when the project has no tests. */
  verify: string | null;
  /** Only the names of some files point to it, so it gives way to a project that has a manifest and tests. */
  lacksManifest?: boolean;
  /** The addresses from which it gets packages. Absent for a tool that gets none. */
  registries?(): Promise<string[]>;
}

/** Null for a project of another kind. */
export type Detector = (project: Project) => Promise<Recipe | null>;

export const inTurn = (commands: (string | null | false)[]): string | null =>
  commands.filter(Boolean).join(' && ') || null;
