import { Option } from 'commander';
import { wholeDiff } from '../../client/whole-diff.ts';
import { counted } from '../../schema/basics/text.ts';
import { describeFile, totalsOf } from '../../schema/teams/diff-text.ts';
import type { Diff } from '../../schema/teams/merge.ts';
import type { Command } from '../command.ts';
import { withDaemon } from '../connection/daemon-client.ts';
import { note, type Paint, painterFor, printJson, type Style, visible } from '../terminal/output.ts';
import { UsageError } from '../usage-error.ts';

export function addDiffCommand(program: Command): void {
  program
    .command('diff <team> [agent]')
    .description("print what has landed on a team's branch, or an agent's unlanded changes")
    .option('--task <id>', 'only what this task landed')
    .option('--merge <id>', "only this merge's change, whether it landed, waits or came back")
    .option('--stat', 'only the files, with the lines added and removed')
    .addOption(new Option('--json', 'print JSON').conflicts('stat'))
    .examples(
      'muster diff nightly --stat',
      'muster diff nightly --task 2',
      'muster diff nightly task-3',
      'muster diff nightly > nightly.patch',
    )
    .action(diff);
}

async function diff(
  team: string,
  agent: string | undefined,
  options: { task?: string; merge?: string; stat?: boolean; json?: boolean },
): Promise<void> {
  const { task, merge } = options;
  if (task !== undefined && agent !== undefined) throw new UsageError('Give an agent or --task, not both.');
  if (merge !== undefined && (task ?? agent) !== undefined)
    throw new UsageError('Give --merge with no agent or --task.');
  const changes = await withDaemon((daemon) => {
    const read = (offset?: number): Promise<Diff> =>
      agent === undefined
        ? daemon.call('getTeamDiff', { team, query: { task, merge, offset } })
        : daemon.call('getAgentDiff', { team, agent, query: { offset } });
    return options.stat ? read() : wholeDiff(read);
  });
  if (options.json) return printJson(changes);
  const { isTTY } = process.stdout;
  const paint = painterFor(process.stdout);
  if (changes.files.length === 0) {
    const nothing = task === undefined ? 'Nothing has landed.' : `Task ${task} has landed nothing.`;
    if (isTTY && merge !== undefined) note(`Merge ${merge} changed nothing.`);
    else if (isTTY) note(agent === undefined ? nothing : `${agent} has no unlanded changes.`);
    return;
  }
  if (options.stat) return console.log(statOf(changes, paint));
  // A file or a pipe gets the patch as it is, or it would not apply.
  process.stdout.write(isTTY ? forTerminal(changes.patch, paint) : changes.patch);
}

function statOf({ files }: Diff, paint: Paint): string {
  const lines = files.map((file) => {
    const { path, oldPath, additions, deletions } = file;
    const notes = [...(oldPath === null ? [] : [`renamed from ${oldPath}`]), ...describeFile(file)];
    const name = notes.length === 0 ? path : `${path} (${notes.join(', ')})`;
    const counts =
      additions === null
        ? 'binary'.padStart(13)
        : `${paint('green', `+${additions}`.padStart(6))} ${paint('red', `-${deletions}`.padStart(6))}`;
    return `${counts}  ${visible(name).replaceAll('\n', '\\n')}`;
  });
  const { additions, deletions } = totalsOf(files);
  return [...lines, `${counted(files.length, 'file')}, +${additions} -${deletions}`].join('\n');
}

const LINE_STYLES: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'cyan' };

function forTerminal(patch: string, paint: Paint): string {
  let isHeader = false;
  const lines = patch.split('\n').map((line) => {
    isHeader = line.startsWith('diff ') || (isHeader && !line.startsWith('@@'));
    // As git does, so that a change of line endings is not two lines that look the same.
    const showsCr = /^[+-]/.test(line);
    return paint(
      isHeader ? 'bold' : (LINE_STYLES[line.charAt(0)] ?? null),
      visible(line.replace(/\r$/, showsCr ? '^M' : '')),
    );
  });
  return lines.join('\n');
}
