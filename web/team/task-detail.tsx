import type { ReactNode } from 'react';
import type { Task } from '../../client/index.ts';
import { isBeingReverted, landingsOf, mergesOfTask } from '../data/task-acts.ts';
import type { Try } from '../data/task-tries.ts';
import { inPageWords } from '../data/words.ts';
import { asJson, inWords } from '../format.ts';
import { Link, teamPath } from '../router.tsx';
import { Text, useSome } from '../ui/limits.tsx';
import { Markdown } from '../ui/markdown.tsx';
import { Facts, Panel } from '../ui/panel.tsx';
import { Badge, Status, toneOf } from '../ui/status.tsx';
import { MergeList } from './merges.tsx';
import { MemberLink, TaskLink, useTeam } from './scope.tsx';
import { TaskButtons } from './task-actions.tsx';
import { stepPath } from './transcript-address.ts';

const MOST_LINKS = 100;

const links = (ids: string[]): ReactNode =>
  ids.length > 0 && (
    <span className="actions">
      {ids.slice(0, MOST_LINKS).map((id) => (
        <TaskLink key={id} id={id} />
      ))}
      {ids.length > MOST_LINKS && `and ${ids.length - MOST_LINKS} more`}
    </span>
  );

const json = (value: unknown): ReactNode => value != null && <Text kind="code" text={asJson(value)} />;

export function TaskDetail({ task }: { task: Task }): ReactNode {
  const { team, log } = useTeam();
  const merges = mergesOfTask(task, log);
  const tries = log.tries.of(task.id);
  const hasFailed = task.status === 'failed';
  const result = task.result && <Markdown text={hasFailed ? inPageWords(task.result) : task.result} />;
  return (
    <Panel title={`#${task.id} ${task.subject}`} aside={<Link to={teamPath(team.name, 'tasks')}>Close</Link>}>
      <div className="task-detail">
        <div className="actions">
          <Status of={task} />
          {task.reverted && <Badge tone="quiet">reverted</Badge>}
          {isBeingReverted(task, log, merges) && <Badge tone="held">being reverted</Badge>}
          {landingsOf(task, merges).length > 0 && <Link to={teamPath(team.name, 'diff', task.id)}>See its diff</Link>}
          <TaskButtons task={task} />
        </div>
        <Facts
          of={{
            Why: hasFailed && result,
            Owner: task.owner && <MemberLink name={task.owner} />,
            'Agent type': task.agentType,
            'Waits for': links(task.blockedBy.filter((id) => log.tasks.has(id))),
            Blocks: links(task.blocks),
            Description: task.description && <Text text={task.description} />,
            [task.status === 'completed' ? 'Result' : 'Earlier result']: !hasFailed && result,
            Output: json(task.structuredOutput),
            Metadata: Object.keys(task.metadata).length > 0 && json(task.metadata),
          }}
        />
      </div>
      {merges.length > 0 && (
        <section className="task-part" aria-label="Its merges">
          <h3>Merges</h3>
          <MergeList merges={merges} />
        </section>
      )}
      {tries.length > 0 && <Tries tries={tries} explained={hasFailed ? tries.at(-1) : undefined} />}
    </Panel>
  );
}

/** `explained` is the one whose reason stands above. */
function Tries({ tries, explained }: { tries: readonly Try[]; explained?: Try }): ReactNode {
  const { team, log } = useTeam();
  const [shown, more] = useSome([...tries.entries()].reverse(), 10);
  return (
    <section className="task-part" aria-label="Its agents">
      <h3>Agents</h3>
      {shown.map(([position, attempt]) => {
        const { agent, outcome, reason, from, to } = attempt;
        const member = log.members.get(agent);
        const [first, last] = [from + 1, to ?? member?.replies.length ?? 0];
        return (
          <div key={position} className="row task-try">
            <Badge tone={toneOf({ status: outcome })}>{outcome === 'pending' ? 'given back' : inWords(outcome)}</Badge>
            <MemberLink name={agent} />
            <small className="grow">
              {[`try ${position + 1}`, !member?.external && member?.type].filter(Boolean).join(' · ')}
            </small>
            {first <= last && <Link to={stepPath(team.name, agent, first)}>First step: {first}</Link>}
            {last > 0 && (first <= last || to !== undefined) && (
              <Link to={stepPath(team.name, agent, last)}>
                {to === undefined ? 'Latest' : 'Last'} step: {last}
              </Link>
            )}
            {reason && attempt !== explained && <Markdown text={reason} chars={400} />}
          </div>
        );
      })}
      {more}
    </section>
  );
}
