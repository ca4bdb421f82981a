import { createHash } from 'node:crypto';
import { and, eq, inArray } from 'drizzle-orm';
import type { AgentFolder, FileWarning, FolderSource } from '../../schema/project/agent-file.ts';
import { agentFiles, agentFolders } from '../../schema/tables/index.ts';
import { insertAll } from '../database/insert-all.ts';
import type { Reader } from '../store.ts';
import { warnOfFiles } from '../teams/warnings.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

/** Makes these the team's current files from that source. Only those that changed are written. */
export async function saveAgentFolder(tx: TeamTx, { files, ...folder }: AgentFolder): Promise<void> {
  const { db, team } = tx;
  const { source } = folder;
  warnOfFiles(tx, source, folder.warnings, 'agent-types');
  await tx
    .insert(agentFolders)
    .values({ ...folder, teamId: team.id })
    .onConflictDoUpdate({ target: [agentFolders.teamId, agentFolders.source], set: folder });

  const rows = files.map((file) => ({
    ...file,
    teamId: team.id,
    source,
    key: file.profile.name.toLowerCase(),
    hash: createHash('sha256').update(JSON.stringify(file)).digest('hex'),
    current: true,
  }));
  const stored = await db
    .select({ id: agentFiles.id, hash: agentFiles.hash })
    .from(agentFiles)
    .where(and(eq(agentFiles.teamId, team.id), eq(agentFiles.source, source), agentFiles.current));
  const [wanted, kept] = [new Set(rows.map(({ hash }) => hash)), new Set(stored.map(({ hash }) => hash))];
  const outdated = stored.filter(({ hash }) => !wanted.has(hash)).map(({ id }) => id);
  if (outdated.length > 0) await tx.update(agentFiles).set({ current: false }).where(inArray(agentFiles.id, outdated));
  const added = rows.filter(({ hash }) => !kept.has(hash));
  await insertAll(tx, agentFiles, added);
}

export async function readFolderVersion(db: Reader, teamId: string, source: FolderSource): Promise<string | null> {
  const [folder] = await db
    .select({ version: agentFolders.version })
    .from(agentFolders)
    .where(and(eq(agentFolders.teamId, teamId), eq(agentFolders.source, source)));
  return folder?.version ?? null;
}

export async function readAgentFileWarnings(db: Reader, teamId: string): Promise<FileWarning[]> {
  const folders = await db
    .select({ warnings: agentFolders.warnings })
    .from(agentFolders)
    .where(eq(agentFolders.teamId, teamId))
    .orderBy(agentFolders.source);
  return folders.flatMap(({ warnings }) => warnings);
}
