import { LEAD, USER } from '../../schema/agents/agent.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import type { JsonObject } from '../../schema/basics/fields.ts';
import { firstLine } from '../../schema/basics/text.ts';
import type { AgentFolder } from '../../schema/project/agent-file.ts';
import { LEAD_TYPE } from '../../schema/project/agent-types.ts';
import type { McpServers } from '../../schema/project/mcp-server.ts';
import type { ProjectFiles } from '../../schema/project/project-files.ts';
import type { RepoRules } from '../../schema/project/tool-rule.ts';
import { includedFiles, teams } from '../../schema/tables/index.ts';
import type { IncludedFile, Snapshot, Source } from '../../schema/teams/files.ts';
import type { Person, PersonLimits } from '../../schema/teams/person.ts';
import type { Team, TeamOrigin, TeamWarning } from '../../schema/teams/team.ts';
import type { TeamSettings } from '../../schema/teams/team-settings.ts';
import { getAgentType } from '../agent-types/lookup.ts';
import { insertAgent, start } from '../agents/spawn.ts';
import { queueBaseCheck } from '../checks/base.ts';
import { assertStyleExists } from '../conversation/standing-instructions.ts';
import { insertLink, type NewLink, newForgeState } from '../forges/links.ts';
import { readMissingSkillWarnings } from '../project-files/lookup.ts';
import { saveAgentFolder, saveProjectFiles } from '../project-files/save.ts';
import { warnOfFiles } from '../project-files/sources.ts';
import { assertReviewerExists } from '../reviews/begin.ts';
import type { Database, Store } from '../store.ts';
import { once, type RequestKey } from '../transaction/idempotency.ts';
import { inTeam } from '../transaction/in-team.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { teamView } from '../views.ts';
import { stopTimeOf } from './deadline.ts';
import { goalFrom } from './goal.ts';
import { markRefsOutdated } from './progress.ts';
import { warn, warnOfSettings } from './warnings.ts';

export interface NewTeam {
  id: string;
  name: string;
  goal: string | null;
  origin: TeamOrigin | null;
  settings: TeamSettings;
  env: Record<string, string>;
  setupEnv: Record<string, string>;
  mcpServers: McpServers;
  createdBy: Person | null;
  limits: PersonLimits | null;
  source: Source;
  repoRules: RepoRules;
  hub: string;
  /** It must be in the hub already. */
  head: Snapshot;
  included: IncludedFile[];
  agentFolders: AgentFolder[];
  projectFiles: ProjectFiles[];
  warnings: TeamWarning[];
  branchAtStart: boolean;
  link: NewLink | null;
  lead: { prompt: string; description?: string; type?: string; outputSchema?: JsonObject } | null;
}

/** Further work for the transaction that makes a team. If it throws, there is no team. */
export type Alongside = (tx: TeamTx) => Promise<void>;

export const nameTaken = (name: string): MusterError =>
  new MusterError('name_taken', `There is already a team named ${name}.`);

export function createTeam(
  store: Store,
  { included, agentFolders, projectFiles, warnings, branchAtStart, link, lead, ...team }: NewTeam,
  request: RequestKey | null,
  alongside?: Alongside,
): Promise<Team> {
  const insert = async (db: Database): Promise<void> => {
    const values = {
      ...team,
      goal: team.goal && goalFrom(team.goal),
      base: team.head.commit,
      stopAt: stopTimeOf(team.settings),
      status: 'idle' as const,
      spending: {},
      forge: link && newForgeState(link),
    };
    const inserted = await db.insert(teams).values(values).onConflictDoNothing().returning({ id: teams.id });
    if (inserted.length === 0) throw nameTaken(team.name);
    for (const file of included) await db.insert(includedFiles).values({ ...file, teamId: team.id });
  };
  return inTeam(
    store,
    team.id,
    (tx) =>
      once(
        tx,
        request,
        async () => {
          await populate(tx, { agentFolders, projectFiles, warnings, branchAtStart, lead });
          await alongside?.(tx);
          if (link) await insertLink(tx, link);
        },
        () => teamView(tx.team),
      ),
    insert,
  );
}

type Contents = Pick<NewTeam, 'agentFolders' | 'projectFiles' | 'warnings' | 'branchAtStart' | 'lead'>;

async function populate(
  tx: TeamTx,
  { agentFolders, projectFiles, warnings, branchAtStart, lead }: Contents,
): Promise<void> {
  await queueBaseCheck(tx, { mayReuse: true });
  tx.emit('team.created', teamView(tx.team));
  await insertAgent(tx, { name: USER, role: 'external', type: { name: 'external', readOnly: false } });
  if (tx.team.source.kind === 'path' && branchAtStart) markRefsOutdated(tx);
  warnOfSettings(tx);
  for (const { source, message } of warnings) warn(tx, source, message);
  for (const folder of agentFolders) await saveAgentFolder(tx, folder);
  for (const files of projectFiles) await saveProjectFiles(tx, files);
  if (agentFolders.some(({ files }) => files.some(({ profile }) => profile.skills)))
    warnOfFiles(tx, 'project-files', await readMissingSkillWarnings(tx.db, tx.team.id));
  await assertStyleExists(tx);
  await assertReviewerExists(tx);
  if (!lead) return;
  const { prompt, outputSchema } = lead;
  const agent = await insertAgent(tx, {
    name: LEAD,
    role: 'lead',
    type: lead.type ? await getAgentType(tx, lead.type) : LEAD_TYPE,
    description: firstLine(lead.description ?? prompt, 200),
    outputSchema,
  });
  start(tx, agent, { kind: 'prompt', text: prompt });
}
