import { basename } from 'node:path';
import { and, desc, eq, not, type SQL } from 'drizzle-orm';
import { driverOf } from '../../schema/agents/drivers.ts';
import { invalid, MusterError } from '../../schema/basics/errors.ts';
import { cleanText, listSome } from '../../schema/basics/text.ts';
import { type AgentFile, type AgentProfile, canWrite } from '../../schema/project/agent-file.ts';
import {
  type AgentDefinition,
  type AgentType,
  acpType,
  BUILT_IN_TYPES,
  DEFAULT_TYPE,
  findBuiltInType,
  HOW_TO_ADD_ACP,
  isAcpType,
} from '../../schema/project/agent-types.ts';
import { type AgentRow, agentFiles, agents } from '../../schema/tables/index.ts';
import { whereRole } from '../agents/rows.ts';
import { readFileWarnings } from '../project-files/sources.ts';
import { only, type Reader, type Store } from '../store.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

/** Prompts stay behind: only an agent's first run needs one. */
async function selectDefinitions(db: Reader, teamId: string, where: SQL | undefined): Promise<AgentDefinition[]> {
  const rows = await db
    .select({ fileId: agentFiles.id, source: agentFiles.source, profile: agentFiles.profile })
    .from(agentFiles)
    .where(and(eq(agentFiles.teamId, teamId), where))
    .orderBy(desc(eq(agentFiles.source, 'project')), desc(agentFiles.id));
  return rows.map(({ profile, ...origin }) => ({
    ...profile,
    ...origin,
    readOnly: !canWrite(profile),
  }));
}

const whereNamed = (name: string): SQL => eq(agentFiles.key, cleanText(name).toLowerCase());

export async function findCurrentType(
  { db, team, installedTypes = [] }: TeamTx,
  name: string,
): Promise<AgentDefinition | undefined> {
  const installed = installedTypes.find((type) => type.name.toLowerCase() === name.toLowerCase());
  if (installed) return installed;
  const [custom] = await selectDefinitions(db, team.id, and(whereNamed(name), agentFiles.current));
  return custom ?? findBuiltInType(name);
}

/** The project's type of that name, else the personal one, else the built-in one. */
export async function getAgentType(tx: TeamTx, name: string): Promise<AgentDefinition> {
  const found = await findCurrentType(tx, name);
  if (found) return found;
  if (isAcpType(name) && tx.team.limits?.acpAgents === false)
    throw new MusterError('forbidden', `${name}: the token that made this team may not use other vendors' agents.`);
  const known = (await listAgentTypes(tx, tx.team.id)).map((type) => type.name);
  const clue = (await readFileWarnings(tx.db, tx.team.id, 'agent-types')).find(
    ({ file }) => basename(file).toLowerCase() === `${name.toLowerCase()}.md`,
  );
  const advice = clue
    ? ` ${clue.file}: ${clue.message}`
    : isAcpType(name)
      ? ` ${HOW_TO_ADD_ACP} Restart a daemon that was started without it.`
      : '';
  throw invalid(`There is no agent type "${name}". The types are: ${listSome(known, 100)}.${advice}`);
}

/** For a task that was accepted while its type existed. If the file has gone since, its last version serves. */
export async function getPromisedType(tx: TeamTx, name: string): Promise<AgentDefinition> {
  const current = await findCurrentType(tx, name);
  if (current) return current;
  const [last] = await selectDefinitions(tx.db, tx.team.id, whereNamed(name));
  // Only an installed type leaves no file behind. Its agent fails at its first step, and says why.
  return last ?? acpType(name);
}

type TypeReader = Pick<TeamTx, 'db'> & Pick<Store, 'installedTypes'>;

/** For a task that no one has chosen a type for. A team of other vendors' agents may have no key for Muster's own. */
export async function readUsualType({ db, installedTypes = [] }: TypeReader, teamId: string): Promise<string> {
  const writes = and(whereRole({ isExternal: false, worksForParent: false }), not(agents.readOnly));
  const [first] = await db
    .select({ type: agents.type, driver: agents.driver })
    .from(agents)
    .where(and(eq(agents.teamId, teamId), writes))
    .orderBy(agents.id)
    .limit(1);
  const isInstalled = installedTypes.some(({ name }) => name === first?.type);
  return first && driverOf(first).bringsModel && isInstalled ? first.type : DEFAULT_TYPE;
}

export async function usualTypeOf(tx: TeamTx): Promise<string> {
  await tx.flushAgents();
  return readUsualType(tx, tx.team.id);
}

/** Those of other vendors' agents. */
export const installedTypeNames = ({ installedTypes = [] }: TeamTx): string[] => installedTypes.map(({ name }) => name);

const agentTypeView = ({ name, description, tools, readOnly, source }: AgentType): AgentType => ({
  name,
  description,
  tools,
  readOnly,
  source,
});

/** The built-in types, or what overrides them, and then the others by name. */
export async function listAgentTypes({ db, installedTypes = [] }: TypeReader, teamId: string): Promise<AgentType[]> {
  const custom = await selectDefinitions(db, teamId, eq(agentFiles.current, true));
  const keyOf = ({ name }: AgentType): string => name.toLowerCase();
  // Of two with one name the later wins, and the project's were first.
  const rising = custom.reverse().sort((one, other) => keyOf(one).localeCompare(keyOf(other), 'en'));
  const types = new Map([...BUILT_IN_TYPES, ...rising, ...installedTypes].map((type) => [keyOf(type), type]));
  return [...types.values()].map(agentTypeView);
}

export async function readAgentFile(db: Reader, id: number): Promise<AgentFile> {
  const { profile, prompt } = agentFiles;
  return only(await db.select({ profile, prompt }).from(agentFiles).where(eq(agentFiles.id, id)));
}

/** Null for a built-in type. */
export async function readAgentProfile(db: Reader, { fileId }: AgentRow): Promise<AgentProfile | null> {
  return fileId === null ? null : (await readAgentFile(db, fileId)).profile;
}
