import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { invalid, MusterError } from '../../schema/basics/errors.ts';
import { LEAD_TYPE } from '../../schema/project/agent-types.ts';
import type { Snapshot, Source } from '../../schema/teams/files.ts';
import type { Grant } from '../../schema/teams/person.ts';
import type { Ticket } from '../../schema/teams/pull-request.ts';
import { SETTINGS_FILE, type SettingsFile } from '../../schema/teams/settings-file.ts';
import { branchOf, type Team, type TeamOrigin, type TeamWarning } from '../../schema/teams/team.ts';
import { type CreateTeam, withImpliedPush } from '../../schema/teams/team-settings.ts';
import { type Alongside, createTeam, nameTaken } from '../../store/teams/create.ts';
import { assertDeadlineAhead } from '../../store/teams/deadline.ts';
import { findTeam, findTeamById } from '../../store/teams/rows.ts';
import { type RequestKey, recallResponse } from '../../store/transaction/idempotency.ts';
import { type Git, GitError } from '../../workspace/git/git.ts';
import { withSubmodulesEmbedded } from '../../workspace/git/gitmodules.ts';
import { type BareRepo, teamRef } from '../../workspace/hub/bare-repo.ts';
import type { Environment } from '../../workspace/process/program.ts';
import { readCommittedSettings } from '../../workspace/project/settings/muster-json.ts';
import { commitDirtyFiles } from '../../workspace/source/checkout.ts';
import { readIgnoredFiles } from '../../workspace/source/ignored-files.ts';
import { importClone } from '../../workspace/source/import-clone.ts';
import { branchInTheWay, type Publishing } from '../../workspace/source/publish.ts';
import { commitAsUser, readSigning } from '../../workspace/source/signing.ts';
import { fetchSource, inspectSource } from '../../workspace/source/source.ts';
import { assertWithinLimits } from '../access/limits.ts';
import { branchToStartFrom, planLink, warningsOfIssue } from '../issues/plan-link.ts';
import type { Services } from '../services.ts';
import { assertPriced } from './assert-priced.ts';
import { defaultsFor, sourceForPerson } from './for-person.ts';
import { hubOf, hubSettings, releaseHub, whileClaimingHub } from './hubs.ts';
import { readProject, settingsOfProject } from './read-project.ts';
import { checkRemote, importRemoteBase } from './remote-base.ts';

export interface Provisioning {
  /** What its person has been given. Null for a team of the admin's. */
  grant: Grant | null;
  alongside?: Alongside;
  origin?: TeamOrigin;
  /** What a trigger has found. Its team starts from the forge's branch, wherever a checkout stands. */
  trigger?: { id: number; ticket: Ticket };
}

/** Makes the team and rolls it back, so that whatever would refuse it at night refuses it now. */
export async function dryRunTeam(
  services: Services,
  team: CreateTeam,
  provisioning: Omit<Provisioning, 'alongside'>,
): Promise<void> {
  const rollBack = new Error('The dry run is over');
  try {
    await provisionTeam(services, team, null, { ...provisioning, alongside: () => Promise.reject(rollBack) });
  } catch (error) {
    if (error !== rollBack) throw error;
  }
}

/** Makes a team at most once for a key, even when a repeated request overtakes the first. */
export async function provisionTeam(
  services: Services,
  request: CreateTeam,
  key: RequestKey | null,
  provisioning: Provisioning,
): Promise<Team> {
  const recall = (): Promise<{ response: Team } | null> => recallResponse<Team>(services.store.db, key);
  try {
    return (await recall())?.response ?? (await makeTeam(services, request, key, provisioning));
  } catch (error) {
    const earlier = await recall();
    if (earlier) return earlier.response;
    throw error;
  }
}

/** The git work comes first, so that the transaction which makes the team does none. */
async function makeTeam(
  services: Services,
  request: CreateTeam,
  key: RequestKey | null,
  { grant, alongside, origin, trigger }: Provisioning,
): Promise<Team> {
  const { store, layout, userEnv } = services;
  const id = randomUUID();
  const {
    name = `team-${id.slice(0, 8)}`,
    repo,
    baseRef,
    includeDirty,
    useSettingsFile: _,
    branchAtStart = true,
    fallbackPermissionMode: __,
    prompt,
    issue,
    leadType,
    outputSchema,
    env = {},
    setupEnv = {},
    ...requested
  } = request;
  const hasLead = Boolean(prompt ?? issue ?? trigger);
  assertConsistent(request, hasLead);
  if (await findTeam(store.db, name)) throw nameTaken(name);

  const { source, hub } = await (grant
    ? sourceForPerson(services, grant, request)
    : inspectSource(repo, baseRef, userEnv));
  if (!grant) source.signing = await readSigning(source, userEnv);
  const onForge = trigger && (await branchToStartFrom(services, source, request));
  if (onForge) source.ref = `refs/heads/${onForge}`;
  const checkout =
    source.kind === 'path' && source.location && existsSync(join(source.location, '.git')) ? source.location : null;
  if (includeDirty && (checkout === null || (baseRef ?? 'HEAD') !== 'HEAD')) {
    throw invalid('includeDirty needs a repo that is a checkout on the server, and no other baseRef than HEAD.');
  }
  try {
    return await whileClaimingHub(layout, { id, hub }, async () => {
      const hubRepo = hubOf(layout, { hub });
      const { git } = hubRepo;
      const head = onForge
        ? await importRemoteBase(services, hubRepo, id, source, onForge)
        : await importBase(services, hubRepo, id, source, includeDirty ? checkout : null);
      const { fromFile, warnings } = await settingsOfSource(git, head.commit, request);
      const { mcpServers = {}, ...chosen } = { ...fromFile, ...requested };
      if (grant) assertWithinLimits(grant.limits, { ...chosen, mcpServers }, `, in ${SETTINGS_FILE}`);
      const settings = withImpliedPush({ ...defaultsFor(request, grant?.limits), ...chosen }, requested);
      assertPriced(services, settings, hasLead ? (leadType ?? LEAD_TYPE.name) : undefined);
      await assertPublishable({
        hub: hubRepo,
        source,
        commit: head.commit,
        branch: branchOf(name),
        push: settings.push,
        userEnv,
      });
      const ignored =
        checkout === null || grant?.limits.includeDirty === false
          ? { included: [], warnings: [] }
          : await readIgnoredFiles(checkout, userEnv);
      const planned = await planLink(services, source, { issue, pullRequest: settings.pullRequest });
      const link = planned && { ...planned, ...(trigger && { ticket: trigger.ticket, triggerId: trigger.id }) };
      if (link?.base)
        warnings.push(...(await checkRemote({ hub: hubRepo, source, userEnv }, { id, name, head }, link.base)));
      if (planned) warnings.push(...(await warningsOfIssue(services, planned, grant)));
      const clone = await importClone({
        hub: hubRepo,
        teamId: id,
        source,
        tip: head.commit,
        ref: source.ref ?? 'HEAD',
        userEnv,
        isDurable: store.mode === 'cluster',
      });
      const project = await readProject(services, git, await withSubmodulesEmbedded(git, head.commit), grant === null);
      const fromProject = settingsOfProject(project, chosen);
      if (grant) assertWithinLimits(grant.limits, { ...fromProject.settings, ...chosen }, ', in .claude/settings.json');
      const goal = [prompt, link?.ticket?.goal].filter(Boolean).join('\n\n');
      const lead = goal ? { prompt: goal, description: link?.ticket?.title, type: leadType, outputSchema } : null;
      return createTeam(
        store,
        {
          id,
          name,
          origin: trigger ? { kind: 'trigger', id: String(trigger.id) } : (origin ?? null),
          goal: [link?.ticket?.title, prompt].filter(Boolean).join('\n\n') || null,
          settings: { ...settings, ...fromProject.settings, ...chosen, push: settings.push },
          env,
          setupEnv,
          mcpServers,
          createdBy: grant?.person ?? null,
          limits: grant?.limits ?? null,
          source: clone.source,
          ...project,
          hub,
          head,
          included: ignored.included,
          warnings: [...warnings, ...fromProject.warnings, ...ignored.warnings, ...clone.warnings],
          branchAtStart,
          link,
          lead,
        },
        key,
        alongside,
      );
    });
  } catch (error) {
    // A commit can succeed although its answer is lost.
    if (!(await findTeamById(store.db, id))) await releaseHub(services, { id, hub });
    throw error;
  }
}

function assertConsistent(request: CreateTeam, hasLead: boolean): void {
  const { repo, baseRef, includeDirty, push, pullRequest, issue, outputSchema, leadType, deadline } = request;
  const [needsRepo] =
    Object.entries({ baseRef, includeDirty, push, pullRequest, issue }).find(([, value]) => value) ?? [];
  if (needsRepo && repo === undefined) throw invalid(`${needsRepo} needs a repo.`);
  if (outputSchema && !hasLead) throw invalid("outputSchema describes the lead's answer, so it needs a prompt.");
  if (leadType && !hasLead) throw invalid('leadType is the type of the lead, so it needs a prompt.');
  assertDeadlineAhead(deadline, new Date());
}

/** A deleted team's branch stays in the repository. Better to say so now than when the work is done. */
async function assertPublishable(publishing: Publishing): Promise<void> {
  const { branch } = publishing;
  const obstacle = await branchInTheWay(publishing);
  if (obstacle === null) return;
  throw new MusterError(
    'name_taken',
    obstacle === branch
      ? `The repository already has a branch ${branch}, with commits that this team would not start from. Choose another name, delete that branch, or make it the base ref.`
      : `The repository has a branch ${obstacle}, so git cannot also have ${branch}. Rename that branch.`,
  );
}

async function importBase(
  { store, userEnv }: Services,
  hub: BareRepo,
  teamId: string,
  source: Source,
  dirtyCheckout: string | null,
): Promise<Snapshot> {
  await hub.create(source.objectFormat, hubSettings(store.mode));
  const ref = teamRef(teamId, 'refs/source/base');
  const committed =
    (await fetchSource(hub, source, source.ref ?? 'HEAD', ref, userEnv)) ?? (await emptyCommit(hub, source, userEnv));
  const base =
    dirtyCheckout === null
      ? committed
      : await commitDirtyFiles(hub, dirtyCheckout, committed, source, userEnv).catch((error: unknown) => {
          throw error instanceof GitError ? new MusterError('invalid_repo', `includeDirty: ${error.message}`) : error;
        });
  await hub.setRefs({ [ref]: base.commit });
  return base;
}

async function emptyCommit(hub: BareRepo, source: Source, userEnv: Environment): Promise<Snapshot> {
  const tree = await hub.git.run(['mktree'], { stdin: '' });
  const message = 'Start from an empty repository';
  const commit = await commitAsUser(hub, source, { tree, parents: [], message }, userEnv);
  return { commit, tree, head: commit };
}

/** What a new team gets from its base's settings file. It is never read again, so no agent's change to it counts. */
async function settingsOfSource(
  git: Git,
  base: string,
  { trustRepo, useSettingsFile = true }: CreateTeam,
): Promise<{ fromFile: SettingsFile; warnings: TeamWarning[] }> {
  if (!useSettingsFile) return { fromFile: {}, warnings: [] };
  if (trustRepo) return { fromFile: (await readCommittedSettings(git, base)) ?? {}, warnings: [] };
  const isThere = (await git.run(['ls-tree', base, SETTINGS_FILE])) !== '';
  const message = 'Its settings are used only when a team is made with trustRepo.';
  return { fromFile: {}, warnings: isThere ? [{ source: SETTINGS_FILE, message }] : [] };
}
