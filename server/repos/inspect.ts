import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MusterError } from '../../schema/basics/errors.ts';
import { BUILT_IN_TYPES } from '../../schema/project/agent-types.ts';
import type { RepositoryFacts } from '../../schema/teams/repository.ts';
import type { SettingsFile } from '../../schema/teams/settings-file.ts';
import { listWorkers } from '../../store/workers.ts';
import { findPersonalAgents, findProjectAgents, loadAgentFolder } from '../../workspace/project/agent-files/load.ts';
import type { Folder } from '../../workspace/project/files/folder.ts';
import { readCheckoutSettings, readCommittedSettings } from '../../workspace/project/settings/muster-json.ts';
import { listIncludedPaths } from '../../workspace/source/ignored-files.ts';
import { peekAtSource } from '../../workspace/source/peek.ts';
import { inspectSource } from '../../workspace/source/source.ts';
import type { Call } from '../http/handler.ts';
import { sourceForPerson } from './for-person.ts';

type Types = RepositoryFacts['agentTypes'];
type FileFacts = Pick<RepositoryFacts, 'settings' | 'problem'>;

const NO_FILE: FileFacts = { settings: null, problem: null };

export async function inspectRepository(call: Call<'inspectRepository'>): Promise<RepositoryFacts> {
  const { store, userEnv, body, principal, request } = call;
  const { grant } = principal;
  const { source } = await (grant
    ? sourceForPerson(call, grant, body)
    : inspectSource(body.repo, body.baseRef, userEnv));
  const { kind, location } = source;
  const checkout = kind === 'path' && location && existsSync(join(location, '.git')) ? location : null;
  const committed = await peekAtSource(source, { userEnv, signal: request.signal }, async (git, commit) => ({
    file: await factsOf(readCommittedSettings(git, commit)),
    types: await typesIn('project', findProjectAgents(git, commit)),
  }));
  // As for `muster run`, what `muster init` has just written counts. The server's checkout is not a person's, though.
  const readsDisk = checkout !== null && !grant && (body.baseRef ?? 'HEAD') === 'HEAD';
  const types = [
    ...BUILT_IN_TYPES,
    ...(grant ? [] : await typesIn('personal', findPersonalAgents(call.claudeDir))),
    ...(committed?.types ?? []),
    ...(grant?.limits.acpAgents === false ? [] : (store.installedTypes ?? [])),
  ];
  const byName = new Map(types.map((type) => [type.name.toLowerCase(), type]));
  const workers = await listWorkers(store.db);
  const mayInclude = checkout !== null && grant?.limits.includeDirty !== false;
  return {
    ...(readsDisk ? await factsOf(readCheckoutSettings(checkout)) : (committed?.file ?? NO_FILE)),
    agentTypes: [...byName.values()].map(({ name, description, source }) => ({ name, description, source })),
    isSandboxed: workers.length > 0 && workers.every(({ sandbox }) => sandbox),
    includesFiles: mayInclude && (await listIncludedPaths(checkout, userEnv)).length > 0,
  };
}

async function factsOf(reading: Promise<SettingsFile | null>): Promise<FileFacts> {
  try {
    return { settings: await reading, problem: null };
  } catch (error) {
    if (error instanceof MusterError) return { settings: null, problem: error.message };
    throw error;
  }
}

async function typesIn(source: 'project' | 'personal', folder: Promise<Folder>): Promise<Types> {
  const { files } = await loadAgentFolder(source, await folder);
  return files.map(({ profile: { name, description } }) => ({ name, description, source }));
}
