import type { EventData } from '../../schema/api/events.ts';
import { counted, listSome } from '../../schema/basics/text.ts';
import { NO_ONE_IS_ASKED } from '../../schema/project/permission-mode.ts';
import type { Team } from '../../schema/teams/team.ts';
import { oneLine } from '../terminal/output.ts';
import { NO_ONE_THERE } from './answer-approvals.ts';

export type Denial = EventData<'tool.finished'>;

const EDITING = ['Write', 'Edit', 'NotebookEdit'];
/** These are questions, and no rule answers them. */
const ASKING = ['AskUserQuestion', 'ExitPlanMode'];

/** A team can complete without the calls that it was denied, so its exit status does not tell of them. */
export function explainDenials(denials: Denial[], { permissionMode }: Pick<Team, 'permissionMode'>): string | null {
  if (denials.length === 0) return null;
  const counts = new Map<string, number>();
  for (const { name } of denials) counts.set(name, (counts.get(name) ?? 0) + 1);
  const tally = listSome([...counts].map(([name, count]) => (count > 1 ? `${name} ×${count}` : name)));
  const summary = `${counted(denials.length, 'tool call')} ${denials.length === 1 ? 'was' : 'were'} denied: ${tally}.`;

  // A deny rule, a read-only agent and a person's no are meant, and no flag should undo them.
  const unasked = denials.filter(({ output }) => output.includes(NO_ONE_IS_ASKED) || output.includes(NO_ONE_THERE));
  const tools = [...new Set(unasked.map(({ name }) => name))].filter((name) => !ASKING.includes(name));
  const others = tools.filter((name) => !EDITING.includes(name));
  const wantsEdits = others.length < tools.length;
  // Where edits are accepted already, only a protected file still asks.
  const flags =
    wantsEdits && permissionMode === 'acceptEdits'
      ? ['--dangerously-skip-permissions']
      : [wantsEdits && '--permission-mode acceptEdits', others.length > 0 && `--allowedTools ${others.join(',')}`];
  const remedy = flags.filter(Boolean).join(' ');
  const cause = permissionMode === 'dontAsk' ? 'In dontAsk mode, the default with -p,' : 'Without a terminal';
  return oneLine(remedy ? `${summary} ${cause} what needs approval is denied. To allow it, pass: ${remedy}` : summary);
}
