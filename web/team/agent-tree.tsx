import type { ReactNode } from 'react';
import type { Run } from '../../client/index.ts';
import { firstLine, openingOf, tailOf } from '../../schema/basics/text.ts';
import { describeWait, runAwaitedBy } from '../../schema/teams/run-text.ts';
import { USER } from '../data/members.ts';
import type { Member, TeamLog } from '../data/team-log.ts';
import { inPageWords } from '../data/words.ts';
import { dollars } from '../format.ts';
import { Link, teamPath } from '../router.tsx';
import { useSome } from '../ui/limits.tsx';
import { LongName } from '../ui/long-name.tsx';
import { withoutMarks } from '../ui/markdown-tree.ts';
import { Empty } from '../ui/states.tsx';
import { Dot, toneOf } from '../ui/status.tsx';
import { gistOf } from '../ui/tool-call.tsx';
import { ContextUse } from './context.tsx';
import { useTeam } from './scope.tsx';

const WAITS = new Map([
  ['subagents', 'Waits for its subagents'],
  ['background', 'Waits for background work'],
  ['output', 'Waits for output'],
  ['merge', 'Waits for its changes to land'],
  ['retry', 'Will retry'],
  ['model', 'Waits for the model'],
  ['approval', 'Waits for an approval'],
]);

/** A reviewer answers in JSON, of which a person wants the summary. */
function lastWordsOf({ name, role, replies }: Member, log: TeamLog): string {
  if (role !== 'reviewer') return replies.at(-1)?.text ?? '';
  return [...log.merges.values()].find(({ review }) => review?.reviewer === name)?.review?.summary ?? '';
}

/** What a member is doing or waiting for, in a line. */
export function doingOf(member: Member, log: TeamLog, runs: Run[]): string {
  const { name, status, waitingOn, waitingFor, error, calls, liveText, external } = member;
  const [call, lastWords] = [calls.at(-1), withoutMarks(openingOf(lastWordsOf(member, log), 200))];
  if (error) return firstLine(inPageWords(error), 300);
  if (external) return 'Runs outside Muster';
  if (waitingOn === 'budget') return `Waits for ${waitingFor ?? 'a larger budget'}`;
  if (waitingOn) return [WAITS.get(waitingOn) ?? `Waits for ${waitingOn}`, waitingFor].filter(Boolean).join(': ');
  if (status === 'queued') return 'Queued';
  if (status !== 'running') return [status === 'idle' ? 'Idle' : 'Done', lastWords].filter(Boolean).join(': ');
  const awaited = runAwaitedBy(runs, name);
  if (awaited) return `Waits for ${describeWait(awaited)}`;
  return call ? `${call.name} ${gistOf(call)}` : tailOf(liveText, 200).trim() || 'Thinking…';
}

/** Names and states alone when one of them is `selected`, since its transcript needs the room. */
export function AgentTree({ step, selected }: { step: number; selected?: string }): ReactNode {
  const { team, log, runs } = useTeam();
  const tree = log.tree().filter(({ member }) => member.name !== USER);
  const [first, more] = useSome(tree, step);
  if (tree.length === 0) return <Empty title="No agents yet">A goal, or a task with an agent type, starts one.</Empty>;
  // Those that have failed or are at work must not hide behind those that rest.
  const rest = tree.slice(first.length);
  const someThat = (...statuses: Member['status'][]): typeof tree =>
    rest.filter(({ member }) => statuses.includes(member.status)).slice(0, first.length);
  const notable = new Set([...someThat('failed'), ...someThat('running', 'waiting')]);
  const shown = [...first, ...rest.filter((row) => notable.has(row) || row.member.name === selected)];
  return (
    <div className={selected ? 'tree slim' : 'tree'}>
      {shown.map(({ member, depth }) => (
        <Link
          key={member.name}
          to={teamPath(team.name, 'agents', member.name)}
          className={`row depth-${Math.min(depth, 4)}`}
          isCurrent={member.name === selected}
        >
          <span className="who">
            <Dot of={member} />
            <strong>
              <LongName name={member.name} />
            </strong>
            {member.type !== 'general-purpose' && member.role !== 'lead' && <small>{member.type}</small>}
          </span>
          <span className={`doing ${toneOf(member)}`}>{doingOf(member, log, runs)}</span>
          {!selected && <ContextUse member={member} />}
          {!selected && <span className="number muted">{member.external ? '' : dollars(member.costUsd)}</span>}
        </Link>
      ))}
      {shown.length < tree.length && more}
    </div>
  );
}
