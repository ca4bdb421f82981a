/** A state of a worktree, saved as a commit in the hub. */
export interface Snapshot {
  commit: string;
  tree: string;
  /** Where git's HEAD stood. For a commit of the team branch, that commit itself. */
  head: string;
}

/** Where a change starts. */
export interface Base extends Snapshot {
  /** Of the commits whose files were merged in. Kept here, they end when the change lands or is shelved. */
  subagentMessages?: string[];
  /** The mend that was merged in, and the tree that it gave. It ends in the same way. */
  mend?: { id: number; tree: string };
}

/** An agent's change is this pair, whatever it committed or checked out on the way. */
export interface Change {
  base: Base;
  checkpoint: Snapshot;
}

/** A merge has to land even if its conflicts were all resolved in favour of the head. */
export const hasChanges = ({ base, checkpoint }: Change): boolean =>
  base.tree !== checkpoint.tree || base.mend !== undefined;

/** While an agent experiments, the files that it can go back to. */
export interface SideWorktree extends Change {
  name: string;
  conflicts: string[];
  /** It has ended a turn in here once. */
  reminded?: boolean;
}

export interface GitIdentity {
  name: string;
  email: string;
}

/** Where a team's files came from. */
export interface Source {
  kind: 'path' | 'url' | 'none';
  location: string | null;
  /** The ref that the team started from and that `sync` follows. */
  ref: string | null;
  identity: GitIdentity;
  /** Git's settings for signing, if the user signs commits. */
  signing?: [key: string, value: string][];
  /**
   * For a person's team, their repositories as of the last sync. They may have written any commit, so no address in
   * one, of a submodule or in `.lfsconfig`, may take the server's credentials elsewhere.
   */
  reach?: string[];
  objectFormat: string;
  /** The hub's commit that holds the source's tags, branches, remotes and submodules, as of the last sync. */
  cloneInfo?: string;
}

/** An ignored file that `.worktreeinclude` names. */
export interface IncludedFile {
  path: string;
  mode: number;
  base64: string;
}
