// Brings other people's commits into the hub: the source's newer ones, and those pushed to the team's own branch.

import { randomUUID } from 'node:crypto';
import { describeError, invalid, MusterError } from '../../schema/basics/errors.ts';
import type { RepoRules } from '../../schema/project/tool-rule.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import type { Grant } from '../../schema/teams/person.ts';
import { branchOf, SYNC_WARNING, type TeamWarning } from '../../schema/teams/team.ts';
import { isOutage } from '../../store/database/outage.ts';
import { readOpenWork } from '../../store/merges/branch-work.ts';
import { readTeamById } from '../../store/teams/rows.ts';
import type { PushedCommits, SourceUpdate } from '../../store/teams/source-update.ts';
import { pushedHeadOf } from '../../store/views.ts';
import { withSubmodulesEmbedded } from '../../workspace/git/gitmodules.ts';
import { type BareRepo, teamRef } from '../../workspace/hub/bare-repo.ts';
import { mergeCommits } from '../../workspace/hub/merge.ts';
import { findProjectFiles } from '../../workspace/project/instructions/load.ts';
import { readRepoRules } from '../../workspace/project/settings/repo-rules.ts';
import { importClone } from '../../workspace/source/import-clone.ts';
import { importLfsObjects, trustedCommit } from '../../workspace/source/lfs-exchange.ts';
import { locationOf } from '../../workspace/source/publish.ts';
import { fetchRemoteBranch, pushRemoteOf, upstreamOf } from '../../workspace/source/remote-branch.ts';
import { fetchSource } from '../../workspace/source/source.ts';
import type { Services } from '../services.ts';
import { withCurrentReach } from './for-person.ts';
import { hubOf } from './hubs.ts';

/** A commit of the source that is in the hub. */
interface Fetched {
  commit: string;
  ref: string;
  /** For the merge's subject. */
  name: string;
  remote?: string;
}

const newRef = ({ id }: TeamRow): string => teamRef(id, `refs/source/${randomUUID()}`);

/** All that `POST T/sync` takes in. */
export async function fetchForSync(
  services: Services,
  team: TeamRow,
  requested: string | undefined,
  asker: Grant | null,
): Promise<{ pushed: PushedCommits | null; update: SourceUpdate }> {
  const update = await fetchSourceUpdate(services, await withCurrentReach(services, team, asker), requested);
  const pushed = team.settings.push
    ? await fetchPushedCommits(services, team).catch(warnInstead(update.warnings, branchOf(team.name)))
    : null;
  return { pushed, update };
}

/** A remote that is out of reach does not hold up the rest of a sync. */
function warnInstead(warnings: TeamWarning[], branch: string): (error: unknown) => null {
  return (error) => {
    if (error instanceof MusterError ? error.code !== 'invalid_repo' : isOutage(error)) throw error;
    warnings.push({
      source: SYNC_WARNING,
      message: `The remote's ${branch} could not be fetched. ${describeError(error)}`,
    });
    return null;
  };
}

/** The source's tip, with its tags and the like. For a path, also the tip of the remote branch that it follows. */
async function fetchSourceUpdate(services: Services, team: TeamRow, requested?: string): Promise<SourceUpdate> {
  const { layout, userEnv } = services;
  const { source } = team;
  if (source.ref === null) throw invalid(`Team ${team.name} has no repo to sync with.`);
  const ref = requested ?? source.ref;
  const hub = hubOf(layout, team);
  const own = await fetchSource(hub, source, ref, newRef(team), userEnv);
  const fetched: Fetched[] = own ? [{ commit: own.commit, ref, name: ref.replace(/^refs\/heads\//, '') }] : [];

  const warnings: TeamWarning[] = [];
  const upstream = await upstreamOf(source, ref, userEnv);
  if (upstream) {
    const { remote, branch } = upstream;
    const fetching = fetchRemoteBranch({ hub, source, userEnv, remote }, branch, newRef(team));
    const tip = await fetching.catch(warnInstead(warnings, branch));
    if (tip && !(own && (await hub.isAncestor(tip.commit, own.commit)))) {
      if (own && (await hub.isAncestor(own.commit, tip.commit))) fetched.pop();
      fetched.unshift({ commit: tip.commit, ref, name: `${remote}/${branch}`, remote });
    }
  }
  const update = await importTips(services, team, fetched);
  return { ...update, warnings: [...warnings, ...update.warnings] };
}

/** The same for one branch of the remote that the team pushes to. Null if there is no such branch. */
export async function fetchRemoteUpdate(
  services: Services,
  team: TeamRow,
  branch: string,
): Promise<SourceUpdate | null> {
  const { layout, userEnv } = services;
  const { source } = team;
  const tip = await fetchRemoteBranch({ hub: hubOf(layout, team), source, userEnv }, branch, newRef(team));
  if (!tip) return null;
  const remote = await pushRemoteOf(source, userEnv);
  const fetched = { commit: tip.commit, ref: `refs/heads/${branch}`, name: branch, remote };
  return importTips(services, await withCurrentReach(services, team, null), [fetched]);
}

async function importTips(services: Services, team: TeamRow, fetched: Fetched[]): Promise<SourceUpdate> {
  const { layout, store, userEnv } = services;
  const hub = hubOf(layout, team);
  const request = { hub, teamId: team.id, userEnv, isDurable: store.mode === 'cluster' };
  const update: SourceUpdate = { source: team.source, warnings: [], tips: [] };
  let repoRules: RepoRules | undefined;
  for (const { commit, ref, name, remote } of fetched) {
    const { source, warnings } = await importClone({ ...request, source: update.source, tip: commit, ref, remote });
    update.source = source;
    update.warnings.push(...warnings);
    if (await hub.isAncestor(commit, team.head.commit)) continue;
    repoRules ??= await rulesOf(hub, commit, fetched.find((other) => other.commit !== commit)?.commit);
    update.tips.push({ commit, ref: name, repoRules });
  }
  return update;
}

/** Where a local branch and its remote have diverged, neither's new rule may be lost to the other's commits. */
async function rulesOf({ git }: BareRepo, commit: string, diverged: string | undefined): Promise<RepoRules> {
  const merged = diverged === undefined ? null : await mergeCommits(git, commit, diverged);
  const hasClashed = merged?.conflicts.some((path) => /^\.(claude|mcp\.json)/.test(path));
  const tree = await withSubmodulesEmbedded(git, merged && !hasClashed ? merged.tree : commit);
  const { skills } = await (await findProjectFiles(git, tree)).load();
  return readRepoRules(git, tree, skills);
}

/**
 * Null when the remote lacks the team's branch, or has nothing new on it. The branch holds agents' work, so nothing is
 * read from it that would be trusted: no rules, no submodule's address and no `.lfsconfig`.
 */
export async function fetchPushedCommits(services: Services, { id }: TeamRow): Promise<PushedCommits | null> {
  const { layout, store, userEnv } = services;
  // Read first: after the remote has answered, a push of the team's own would make that answer look rewritten.
  const team = await readTeamById(store.db, id);
  const { source, revision } = team;
  const lastPushed = pushedHeadOf(team);
  const hub = hubOf(layout, team);
  const tip = await fetchRemoteBranch({ hub, source, userEnv }, branchOf(team.name), newRef(team));
  if (!tip) return null;

  const { commit } = tip;
  const isRewritten = lastPushed !== null && !(await hub.isAncestor(lastPushed, commit));
  const now = await readTeamById(store.db, id);
  // Even an old tip is news while commits are on their way in that it no longer has.
  const isAwaited = (await readOpenWork(store.db, now)).some(({ kind }) => kind === 'pushed');
  if (!isRewritten && !isAwaited && (await hub.isAncestor(commit, now.head.commit))) return null;
  const peer = { hub, location: locationOf(source), trusted: await trustedCommit(hub, source), userEnv };
  await importLfsObjects(peer, commit, await pushRemoteOf(source, userEnv));
  return { commit, isRewritten, revision };
}
