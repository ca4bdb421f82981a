import { hash } from 'node:crypto';
import { and, eq, inArray } from 'drizzle-orm';
import type { AgentFolder } from '../../schema/project/agent-file.ts';
import { agentFiles } from '../../schema/tables/index.ts';
import { insertAll } from '../database/insert-all.ts';
import { recordSource } from '../project-files/sources.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

/** Makes these the team's current files from that source. Only those that changed are written. */
export async function saveAgentFolder(tx: TeamTx, { files, ...folder }: AgentFolder): Promise<void> {
  const { db, team } = tx;
  const { source } = folder;
  await recordSource(tx, 'agent-types', folder);
  const rows = files.map((file) => ({
    ...file,
    teamId: team.id,
    source,
    key: file.profile.name.toLowerCase(),
    hash: hash('sha256', JSON.stringify(file)),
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
