import { homedir } from 'node:os';
import { noSuchStyle, noticeOfStyle } from '../../schema/agents/output-style.ts';
import type { TeamWarning } from '../../schema/teams/team.ts';
import type { TeamSettings } from '../../schema/teams/team-settings.ts';
import type { NewTeam } from '../../store/teams/create.ts';
import type { Git } from '../../workspace/git/git.ts';
import { findPersonalAgents, findProjectAgents, loadAgentFolder } from '../../workspace/project/agent-files/load.ts';
import { findProjectFiles, loadPersonalFiles } from '../../workspace/project/instructions/load.ts';
import { readRepoRules } from '../../workspace/project/settings/repo-rules.ts';
import type { Services } from '../services.ts';

type Project = Pick<NewTeam, 'repoRules' | 'agentFolders' | 'projectFiles'>;

/** What a new team takes from the repository's `.claude` and, for a team of the admin's, from the server's own. */
export async function readProject(
  { claudeDir, userEnv }: Services,
  git: Git,
  tree: string,
  withPersonal: boolean,
): Promise<Project> {
  const files = await (await findProjectFiles(git, tree)).load();
  return {
    repoRules: await readRepoRules(git, tree, files.skills),
    agentFolders: [
      ...(withPersonal ? [await loadAgentFolder('personal', await findPersonalAgents(claudeDir))] : []),
      await loadAgentFolder('project', await findProjectAgents(git, tree)),
    ],
    projectFiles: [...(withPersonal ? [await loadPersonalFiles(claudeDir, userEnv.HOME || homedir())] : []), files],
  };
}

/** The team settings that `.claude/settings.json` supplies where none is `chosen`. */
export function settingsOfProject(
  { repoRules: { defaultMode, outputStyle }, projectFiles }: Project,
  chosen: Partial<TeamSettings>,
): { settings: Partial<TeamSettings>; warnings: TeamWarning[] } {
  const settings: Partial<TeamSettings> = chosen.trustRepo && defaultMode ? { permissionMode: defaultMode } : {};
  if (!outputStyle || chosen.outputStyle !== undefined) return { settings, warnings: [] };
  const { name, file } = outputStyle;
  const styles = projectFiles.flatMap((files) => files.styles);
  return noticeOfStyle(name, styles)
    ? { settings: { ...settings, outputStyle: name }, warnings: [] }
    : { settings, warnings: [{ source: file, message: `outputStyle has no effect. ${noSuchStyle(name, styles)}` }] };
}
