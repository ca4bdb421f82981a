import { type ReactNode, useState } from 'react';
import type { Task } from '../../client/index.ts';
import { USER } from '../data/members.ts';
import { useCall } from '../data/query.ts';
import { type Assignee, canOwn, dependantsOf } from '../data/task-acts.ts';
import { Field, textIn } from '../ui/form.tsx';
import { Failure } from '../ui/states.tsx';
import { Dot } from '../ui/status.tsx';
import { useTeam } from './scope.tsx';
import { useMayDirect } from './task-rights.ts';

export function WordingFields({ task }: { task?: Task }): ReactNode {
  return (
    <>
      <Field label="Subject">
        <input name="subject" required pattern=".*\S.*" defaultValue={task?.subject} />
      </Field>
      <Field label="Description">
        <textarea name="description" rows={5} defaultValue={task?.description} />
      </Field>
    </>
  );
}

const choiceOf = ({ owner = null, agentType = null }: Partial<Assignee>): string =>
  JSON.stringify({ owner, agentType });

export const assigneeIn = (fields: FormData): Assignee => JSON.parse(textIn(fields, 'assignee') ?? choiceOf({}));

export function AssigneeField({ initial }: { initial: Assignee }): ReactNode {
  const { team, log } = useTeam();
  const mayDirect = useMayDirect();
  const [chosen, setChosen] = useState(initial);
  const { value, error } = useCall('listAgentTypes', { team: team.name });
  const types = new Set([value?.data.map(({ name }) => name) ?? [], chosen.agentType ?? []].flat());
  const members = [...log.members.values()].filter((member) => canOwn(member) && mayDirect(member.name));
  const hint = chosen.agentType
    ? `It starts by itself${team.reason === 'paused' ? ', once the team is resumed' : ''}.`
    : chosen.owner
      ? 'It waits for that member.'
      : 'It waits until a teammate is free to take it, or you give it to someone.';
  return (
    <>
      <Field label="Who does it" hint={hint}>
        <select name="assignee" value={choiceOf(chosen)} onChange={({ target }) => setChosen(JSON.parse(target.value))}>
          <optgroup label="A new agent">
            {[...types].map((agentType) => (
              <option key={agentType} value={choiceOf({ agentType })}>
                New {agentType} agent
              </option>
            ))}
          </optgroup>
          <optgroup label="A member">
            {members.map(({ name }) => (
              <option key={name} value={choiceOf({ owner: name })}>
                {name === USER ? `${USER} (a person)` : name}
              </option>
            ))}
          </optgroup>
          <option value={choiceOf({})}>No one yet</option>
        </select>
      </Field>
      <Failure error={error && `Could not load the agent types. ${error.message}`} />
    </>
  );
}

export const blockersIn = (fields: FormData): string[] => fields.getAll('blockedBy').map(String);

const MOST_CHOICES = 50;

/** It leaves out the tasks that would make a cycle. */
export function BlockersField({ task }: { task?: Task }): ReactNode {
  const { log } = useTeam();
  const [initial] = useState(new Set(task?.blockedBy));
  const [chosen, setChosen] = useState(initial);
  const [search, setSearch] = useState('');
  const dependants = task ? dependantsOf(task, log).add(task.id) : new Set();
  const rank = ({ id, status }: Task): number => (initial.has(id) ? 0 : status === 'completed' ? 2 : 1);
  const choices = [...log.tasks.values()].filter(({ id }) => !dependants.has(id)).sort((a, b) => rank(a) - rank(b));
  const found = choices.filter(({ id, subject }) => `#${id} ${subject}`.toLowerCase().includes(search.toLowerCase()));
  const toggle = (id: string): void => {
    const next = new Set(chosen);
    if (!next.delete(id)) next.add(id);
    setChosen(next);
  };
  return (
    <fieldset className="field blockers" hidden={choices.length === 0}>
      <legend>
        Waits for <span className="muted">{[...chosen].map((id) => `#${id}`).join(' ')}</span>
      </legend>
      {choices.length > 6 && (
        <input
          type="search"
          aria-label="Find a task"
          placeholder="Find a task"
          onChange={({ target }) => setSearch(target.value)}
          onKeyDown={(event) => event.key === 'Enter' && event.preventDefault()}
        />
      )}
      <div>
        {found.slice(0, MOST_CHOICES).map((other) => (
          <label key={other.id}>
            <input type="checkbox" checked={chosen.has(other.id)} onChange={() => toggle(other.id)} />
            <span className="grow">
              #{other.id} {other.subject}
            </span>
            <Dot of={other} />
          </label>
        ))}
        {found.length === 0 && <small>No task matches.</small>}
        {found.length > MOST_CHOICES && <small>Search to find the other {found.length - MOST_CHOICES}.</small>}
      </div>
      {[...chosen].map((id) => (
        <input key={id} type="hidden" name="blockedBy" value={id} />
      ))}
    </fieldset>
  );
}
