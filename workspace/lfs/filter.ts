// Settings for a repository whose files go through git-lfs. Git starts it only for a file that has the attribute.
import type { GitSetting } from '../git/git.ts';

/** What `git lfs install` sets, since git-lfs and people's scripts look for just these. */
export const LFS_FILTER: GitSetting[] = [
  ['filter.lfs.clean', 'git-lfs clean -- %f'],
  ['filter.lfs.smudge', 'git-lfs smudge -- %f'],
  ['filter.lfs.process', 'git-lfs filter-process'],
  ['filter.lfs.required', 'true'],
];

export const NO_GIT_LFS = 'The repository uses Git LFS, and git-lfs is not on the PATH of';

/** For Muster's own git among the files. It downloads nothing, whatever `.lfsconfig` says: it leaves the pointer. */
export const OFFLINE_LFS_FILTER: GitSetting[] = [
  ...LFS_FILTER,
  [
    'filter.lfs.process',
    `command -v git-lfs >/dev/null && exec git-lfs filter-process; echo 'fatal: ${NO_GIT_LFS} this worker.' >&2`,
  ],
  ['lfs.url', 'file:///dev/null'],
  ['lfs.skipDownloadErrors', 'true'],
];
