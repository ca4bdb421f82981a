import type { TeamRow } from '../../schema/tables/index.ts';
import { saveAgentFolder, saveProjectFiles } from '../../store/project-files/save.ts';
import { readProjectVersion } from '../../store/project-files/sources.ts';
import { inTeam } from '../../store/transaction/in-team.ts';
import { withSubmodulesEmbedded } from '../../workspace/git/gitmodules.ts';
import { findProjectAgents, loadAgentFolder } from '../../workspace/project/agent-files/load.ts';
import { findProjectFiles } from '../../workspace/project/instructions/load.ts';
import type { Services } from '../services.ts';
import { hubOf } from './hubs.ts';

/** Brings a team's agent types, instructions and skills up to its head. What has not changed is not written. */
export async function refreshProject({ store, layout }: Services, team: TeamRow): Promise<void> {
  const { commit } = team.head;
  if (commit === team.base) return;
  const { git } = hubOf(layout, team);
  const tree = await withSubmodulesEmbedded(git, commit);
  const [foundAgents, foundFiles] = await Promise.all([findProjectAgents(git, tree), findProjectFiles(git, tree)]);
  const agents =
    foundAgents.version !== (await readProjectVersion(store.db, team.id, 'agent-types')) &&
    (await loadAgentFolder('project', foundAgents));
  const files =
    foundFiles.version !== (await readProjectVersion(store.db, team.id, 'project-files')) && (await foundFiles.load());
  if (!agents && !files) return;
  await inTeam(store, team.id, async (tx) => {
    // A newer head gets a turn of its own, which another server may have taken already.
    if (tx.team.head.commit !== commit) return;
    if (agents) await saveAgentFolder(tx, agents);
    if (files) await saveProjectFiles(tx, files);
  });
}
