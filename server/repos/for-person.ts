// How a person's team differs from the admin's before it exists.
import { hash } from 'node:crypto';
import { withoutCredentials } from '../../schema/basics/text.ts';
import { isStricter } from '../../schema/project/permission-mode.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import type { Source } from '../../schema/teams/files.ts';
import { type Grant, keyOfPerson, type PersonLimits } from '../../schema/teams/person.ts';
import { type CreateTeam, DEFAULT_SETTINGS, type TeamSettings } from '../../schema/teams/team-settings.ts';
import { findGrant } from '../../store/tokens.ts';
import type { Environment } from '../../workspace/process/program.ts';
import { folderOf, inspectSource, resolveLocally, userGit } from '../../workspace/source/source.ts';
import { assertConfined, assertWithinLimits } from '../access/limits.ts';
import { forbidden } from '../access/principal.ts';
import { givenRepo, otherRepo } from '../access/repos.ts';
import type { Services } from '../services.ts';

/** Refuses what the token does not allow, before any repository is touched. */
export async function sourceForPerson(
  { store, userEnv }: Services,
  grant: Grant,
  request: CreateTeam,
): Promise<{ source: Source; hub: string }> {
  const { person, repos, limits } = grant;
  const repo = await givenRepo(grant, request.repo, userEnv);
  assertWithinLimits(limits, request);
  await assertConfined(store.db, limits);
  const { source, hub } = await inspectSource(repo, request.baseRef, userEnv);
  // Since the token was made, the folder may have become a link, or a part of another repository.
  if (source.location !== repo) throw otherRepo(grant);
  const folder = folderOf(repo);
  if (folder && request.baseRef && !limits.includeDirty) await assertInHistory(folder, request.baseRef, userEnv);
  return {
    // It has no `signing`: the key of the server's user does not vouch for someone else's commits.
    source: { ...source, identity: person, reach: repos.map(withoutCredentials) },
    // Teams that share a hub can read each other's commits, and share prepared trees and verdicts.
    hub: hash('sha256', `${hub} ${keyOfPerson(person)}`).slice(0, hub.length),
  };
}

const PULL_REQUEST_REFS = ['pull', 'merge-requests', 'changes'].map((folder) => `--glob=refs/${folder}`);

/** A stash holds the uncommitted files of the server's checkout, and has many names. Tools keep such files under other refs. */
async function assertInHistory(checkout: string, ref: string, userEnv: Environment): Promise<void> {
  const git = userGit(userEnv, checkout);
  const commit = await resolveLocally(git, ref);
  // HEAD may be on no branch, or have no commit.
  const history = ['--branches', '--tags', '--remotes', ...PULL_REQUEST_REFS, '--ignore-missing', 'HEAD'];
  if (commit && (await git.run(['rev-list', '-1', commit, '--not', ...history, '--'])) !== '')
    throw forbidden(`baseRef: this token may start only from a commit of a branch or a tag, which "${ref}" is not.`);
}

/** For a sync: a person's team reaches what the token that asks has now, or else what their newest one has. */
export async function withCurrentReach({ store }: Services, team: TeamRow, asker: Grant | null): Promise<TeamRow> {
  const { createdBy, source } = team;
  if (!createdBy) return team;
  const grant = asker ?? (await findGrant(store.db, createdBy, source.location ?? ''));
  return { ...team, source: { ...source, reach: grant?.repos.map(withoutCredentials) ?? [] } };
}

/** What a team has where nothing is chosen. */
export function defaultsFor({ fallbackPermissionMode }: CreateTeam, limits: PersonLimits | undefined): TeamSettings {
  const mode = fallbackPermissionMode ?? DEFAULT_SETTINGS.permissionMode;
  return {
    ...DEFAULT_SETTINGS,
    permissionMode: limits && isStricter(limits.permissionMode, mode) ? limits.permissionMode : mode,
    maxBudgetUsd: limits?.maxBudgetUsd ?? null,
  };
}
