import type { TeamRow } from '../../schema/tables/index.ts';
import { readFolderVersion, saveAgentFolder } from '../../store/agent-types/folders.ts';
import { inTeam } from '../../store/transaction.ts';
import { hubOf } from '../repos/hubs.ts';
import type { Services } from '../services.ts';
import { findProjectAgents, loadAgentFolder } from './folders.ts';

/** Brings a team's project types up to its head. When no agent file has changed, none is read. */
export async function refreshProjectAgents({ store, layout }: Services, team: TeamRow): Promise<void> {
  const { commit } = team.head;
  if (commit === team.base) return;
  const found = await findProjectAgents(hubOf(layout, team).git, commit);
  if (found.version === (await readFolderVersion(store.db, team.id, 'project'))) return;
  const folder = await loadAgentFolder('project', found);
  await inTeam(store, team.id, async (tx) => {
    // A newer head gets a turn of its own, which another server may have taken already.
    if (tx.team.head.commit === commit) await saveAgentFolder(tx, folder);
  });
}
