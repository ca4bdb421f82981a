import { and, eq } from 'drizzle-orm';
import type { ProjectFiles } from '../../schema/project/project-files.ts';
import { instructionFiles, skillFiles, skills } from '../../schema/tables/index.ts';
import { insertAll } from '../database/insert-all.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { recordSource } from './sources.ts';

/** Makes these the team's instructions and skills from that source. Personal ones are saved only once. */
export async function saveProjectFiles(tx: TeamTx, files: ProjectFiles): Promise<void> {
  const { team } = tx;
  const { source } = files;
  const origin = { teamId: team.id, source };
  await recordSource(tx, 'project-files', files);
  for (const table of [instructionFiles, skills]) {
    await tx.delete(table).where(and(eq(table.teamId, team.id), eq(table.source, source)));
  }
  const keyed = files.skills.map((skill) => ({ ...skill, key: skill.profile.name.toLowerCase() }));
  await insertAll(
    tx,
    instructionFiles,
    files.instructions.map((file) => ({ ...origin, ...file })),
  );
  await insertAll(
    tx,
    skills,
    keyed.map(({ key, profile, body }) => ({ ...origin, key, profile, body })),
  );
  await insertAll(
    tx,
    skillFiles,
    keyed.flatMap(({ key, files }) => files.map((file) => ({ ...file, teamId: team.id, skill: key }))),
  );
}
