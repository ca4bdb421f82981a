import { type ReactNode, useState } from 'react';
import type { Request, Task } from '../../client/index.ts';
import { roleOf } from '../../schema/agents/roles.ts';
import { clip, listSome } from '../../schema/basics/text.ts';
import { useMay } from '../data/access.tsx';
import type { Action } from '../data/action.ts';
import {
  isOpen,
  landingsOf,
  mergesOfTask,
  sameAssignee,
  type TaskAct,
  takesChanges,
  usualAssignee,
} from '../data/task-acts.ts';
import type { TeamLog } from '../data/team-log.ts';
import { DialogButton, FormDialog } from '../ui/dialog.tsx';
import { Field, textIn } from '../ui/form.tsx';
import { Text } from '../ui/limits.tsx';
import { useTeam } from './scope.tsx';
import { AssigneeField, assigneeIn, BlockersField, blockersIn, WordingFields } from './task-fields.tsx';

export function AddTask(): ReactNode {
  const { team, log } = useTeam();
  const may = useMay();
  if (!takesChanges(team) || !may('createTask')) return null;
  const request = (fields: FormData): Request<'createTask'> => {
    const { owner, agentType } = assigneeIn(fields);
    const body = {
      subject: textIn(fields, 'subject') ?? '',
      description: textIn(fields, 'description'),
      blockedBy: blockersIn(fields),
      owner: owner ?? undefined,
      agentType: agentType ?? undefined,
    };
    return { team: team.name, body };
  };
  return (
    <DialogButton label="Add task" title="Add a task" className="primary" operation="createTask" request={request}>
      <WordingFields />
      <AssigneeField initial={usualAssignee(log)} />
      <BlockersField />
    </DialogButton>
  );
}

type Change = Request<'updateTask'>['body'];

/** What a dialog shows, and the request that its fields come to. */
interface Plan {
  content: ReactNode;
  ask(fields: FormData): { change: Change } | { mail: { to: string; content: string } } | 'revert';
}

interface ActDialog {
  label: string;
  confirm: string;
  isDangerous?: boolean;
  plan(task: Task, log: TeamLog): Plan;
}

const numbers = (ids: string[]): string => listSome(ids.map((id) => `#${id}`));

function dependants({ blocks }: Task, log: TeamLog, matches: (other: Task) => boolean): string {
  return numbers(
    blocks
      .flatMap((id) => log.tasks.get(id) ?? [])
      .filter(matches)
      .map(({ id }) => id),
  );
}

const isPending = ({ status }: Task): boolean => status === 'pending';

const paragraph = (...sentences: (string | false)[]): ReactNode =>
  sentences.some(Boolean) && <p>{sentences.filter(Boolean).join(' ')}</p>;

function startAgain(task: Task, log: TeamLog): Plan {
  const waiting = task.status === 'completed' && dependants(task, log, isPending);
  return {
    content: (
      <>
        {paragraph(
          task.status === 'failed' && 'The next try is told why this one failed, and starts from its changes.',
          task.status === 'in_progress' && `${task.owner} stops work on it, and its changes go to whoever is next.`,
          task.status === 'completed' && 'It starts from the branch as it is now.',
          waiting && `${waiting} will wait for it again.`,
        )}
        <AssigneeField initial={sameAssignee(task, log)} />
        <Field label="Note" hint="Optional. It is added to the description.">
          <textarea name="note" rows={3} />
        </Field>
      </>
    ),
    ask: (fields) => ({ change: { status: 'pending', ...assigneeIn(fields), note: textIn(fields, 'note') } }),
  };
}

function answer(task: Task, log: TeamLog): Plan {
  const owner = log.members.get(task.owner ?? '');
  return {
    content: (
      <>
        {task.result && <Text text={task.result} />}
        <Field label="Your answer" hint={`${task.owner} goes on with its conversation and its changes.`}>
          <textarea name="answer" rows={3} required />
        </Field>
      </>
    ),
    ask(fields) {
      const content = textIn(fields, 'answer') ?? '';
      // Mail reopens only the last task of its reader, and a member that lives on may have had others since.
      if (owner && roleOf(owner).hasOneJob) return { mail: { to: owner.name, content } };
      return { change: { status: 'pending', owner: task.owner, agentType: null, note: content } };
    },
  };
}

function edit(task: Task, log: TeamLog): Plan {
  const isUnderWay = task.status === 'in_progress';
  return {
    content: (
      <>
        {paragraph(
          isUnderWay && `${task.owner} is told of new wording, and stops if the task is to wait for another.`,
          !isOpen(task) && 'This does not start it again.',
        )}
        <WordingFields task={task} />
        <BlockersField task={task} />
      </>
    ),
    ask(fields) {
      // Only what the person changed is sent, so that the rest keeps what others have done meanwhile.
      const changed = (name: 'subject' | 'description'): string | undefined => {
        const text = textIn(fields, name) ?? '';
        return text === task[name].replaceAll('\r\n', '\n').trim() ? undefined : text;
      };
      const blockers = blockersIn(fields);
      const addBlockedBy = blockers.filter((id) => !task.blockedBy.includes(id));
      const mustWait = isUnderWay && log.openBlockers({ ...task, blockedBy: addBlockedBy }).length > 0;
      const change: Change = {
        subject: changed('subject'),
        description: changed('description'),
        addBlockedBy,
        removeBlockedBy: task.blockedBy.filter((id) => !blockers.includes(id)),
        ...(mustWait && { status: 'pending', ...sameAssignee(task, log) }),
      };
      return { change };
    },
  };
}

function complete(task: Task, log: TeamLog): Plan {
  const waiting = dependants(task, log, isPending);
  return {
    content: (
      <>
        {paragraph(
          'This lands nothing: it is for work that was done some other way.',
          waiting && `${waiting} will no longer wait for it.`,
        )}
        <Field label="Result" hint="Optional. The tasks that wait for it are told.">
          <textarea name="result" rows={3} />
        </Field>
      </>
    ),
    ask: (fields) => ({ change: { status: 'completed', result: textIn(fields, 'result') } }),
  };
}

function revert(task: Task, log: TeamLog): Plan {
  const builtOn = dependants(task, log, (other) => !isPending(other) && !other.reverted);
  return {
    content: paragraph(
      'A new commit takes its change off the branch, once the checks pass. If that conflicts, an agent mends it.',
      builtOn && `What built on it is not reverted: ${builtOn}.`,
    ),
    ask: () => 'revert',
  };
}

function remove(task: Task, log: TeamLog): Plan {
  const waiting = task.status !== 'completed' && dependants(task, log, isPending);
  const hasLanded = !task.reverted && landingsOf(task, mergesOfTask(task, log)).length > 0;
  return {
    content: paragraph(
      'It leaves the board for good.',
      task.status === 'in_progress' && `${task.owner} stops work on it, and its changes are shelved.`,
      waiting && `${waiting} will go on without it.`,
      hasLanded && 'What it landed stays on the branch, unless you revert it first.',
    ),
    ask: () => ({ change: { status: 'deleted' } }),
  };
}

export const ACTS: Record<TaskAct, ActDialog> = {
  answer: { label: 'Answer', confirm: 'Send answer', plan: answer },
  retry: { label: 'Retry', confirm: 'Retry task', plan: startAgain },
  redo: { label: 'Run again', confirm: 'Run task again', plan: startAgain },
  reassign: { label: 'Reassign', confirm: 'Reassign task', plan: startAgain },
  complete: { label: 'Mark done', confirm: 'Mark task done', plan: complete },
  edit: { label: 'Edit', confirm: 'Save task', plan: edit },
  revert: { label: 'Revert', confirm: 'Revert task', isDangerous: true, plan: revert },
  delete: { label: 'Delete', confirm: 'Delete task', isDangerous: true, plan: remove },
};

interface TaskDialogProps {
  act: TaskAct;
  /** As it was when the person chose the act. */
  task: Task;
  onClose(): void;
}

export function TaskDialog({ act, task, onClose }: TaskDialogProps): ReactNode {
  const { team, log } = useTeam();
  const { label, confirm, isDangerous, plan } = ACTS[act];
  const [seen, setSeen] = useState(task.status);
  const current = log.tasks.get(task.id) ?? task;
  const { content, ask } = plan({ ...task, status: current.status, owner: current.owner }, log);
  const submit = (fields: FormData, { call, run }: Action): void => {
    const request = { team: team.name, id: task.id };
    const asked = ask(fields);
    // Otherwise reassigning a task that has just been completed would run it again.
    if (current.status !== seen && act !== 'edit') {
      setSeen(current.status);
      const news = `It has become ${current.status.replace('_', ' ')} meanwhile. Press again to go on all the same.`;
      run(news, () => Promise.reject(new Error(news)));
    } else if (asked === 'revert') call('revertTask', request, onClose);
    else if ('mail' in asked) call('sendMessage', { team: team.name, body: asked.mail }, onClose);
    else call('updateTask', { ...request, body: asked.change }, onClose);
  };
  const title = `${label}: #${task.id} ${clip(task.subject, 60)}`;
  return (
    <FormDialog title={title} confirm={confirm} isDangerous={isDangerous} onSubmit={submit} onClose={onClose}>
      {content}
    </FormDialog>
  );
}
