import { join } from 'node:path';
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { AgentFile, AgentFolder, FolderSource } from '../../schema/project/agent-file.ts';
import type { Git } from '../git/git.ts';
import { parseAgentFile } from './agent-file.ts';
import { folderInCommit, folderOnDisk, type MarkdownFolder } from './markdown-folder.ts';

export const findProjectAgents = (git: Git, commit: string): Promise<MarkdownFolder> =>
  folderInCommit(git, commit, '.claude/agents');

export const findPersonalAgents = (claudeDir: string): Promise<MarkdownFolder> =>
  folderOnDisk(join(claudeDir, 'agents'));

/** Of two files with one name, the one whose path sorts first is used. */
export async function loadAgentFolder(source: FolderSource, folder: MarkdownFolder): Promise<AgentFolder> {
  const found = await folder.read();
  const warnings = [...found.warnings];
  const files: AgentFile[] = [];
  const pathsByName = new Map<string, string>();
  for (const { path, bytes } of found.files.toSorted((one, other) => (one.path < other.path ? -1 : 1))) {
    const { file, warnings: messages } = parseAgentFile(bytes, source);
    const key = file?.profile.name.toLowerCase() ?? '';
    const rival = pathsByName.get(key);
    if (rival) warnings.push({ file: path, message: `Not loaded: ${rival} has the same name.` });
    else warnings.push(...messages.map((message) => ({ file: path, message })));
    if (file && !rival) {
      pathsByName.set(key, path);
      files.push({ ...file, profile: { ...file.profile, path } });
    }
    await yieldToOthers();
  }
  return { source, version: folder.version, files, warnings };
}
