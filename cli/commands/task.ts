import { Option } from 'commander';
import { firstLine } from '../../schema/basics/text.ts';
import { DEFAULT_TYPE } from '../../schema/project/agent-types.ts';
import type { CreateTask, Task, UpdateTask } from '../../schema/teams/task.ts';
import type { Command } from '../command.ts';
import { type DaemonClient, withDaemon } from '../connection/daemon-client.ts';
import { argumentOrInput } from '../terminal/input.ts';
import { entry, type Json, printable, printList, printResult } from '../terminal/output.ts';
import { UsageError } from '../usage-error.ts';
import { warnIfUnattended } from './control.ts';

interface AddOptions extends Json {
  description?: string;
  after?: string[];
  agent?: string;
  owner?: string;
  unassigned?: boolean;
}

const SUBJECT_CHARS = 80;

export function addTaskCommands(program: Command): void {
  const task = program
    .command('task')
    .description("work with a team's tasks")
    .examples('muster task list nightly', 'muster task retry nightly 3');
  task
    .command('add <team>')
    .description('add a task, which a new agent takes unless you say otherwise')
    .argument('[text]', 'what is to be done, whose first line is the subject; it may also come on standard input')
    .option('--description <text>', 'more about it')
    .option(
      '--after <id>',
      'a task that must be done first; repeat it, or use commas',
      (ids: string, earlier: string[] = []) => [...earlier, ...ids.split(',').map((id) => id.trim())],
    )
    .option('--agent <type>', `the type of the new agent (default: ${DEFAULT_TYPE}, or the team's own acp: type)`)
    .addOption(new Option('--owner <member>', 'give it to this member').conflicts('agent'))
    .addOption(new Option('--unassigned', 'leave it for the lead or a teammate to take').conflicts(['agent', 'owner']))
    .jsonOption('print the task as JSON')
    .examples('muster task add nightly "Document the new flag" --after 2', 'muster task add nightly < ticket.md')
    .action(add);
  task
    .command('list <team>')
    .description('list the tasks, with why each that failed did')
    .jsonOption()
    .examples('muster task list nightly')
    .action(async (team: string, { json }: Json) =>
      printList(
        json,
        await withDaemon((daemon) => daemon.list('listTasks', { team })),
        describe,
        'There are no tasks.',
      ),
    );
  task
    .command('retry <team> <id>')
    .description('put a task back on the board; its next agent gets what earlier tries left')
    .option('--note <text>', 'advice for that agent')
    .option('--agent <type>', 'have a new agent of this type try it')
    .jsonOption('print the task as JSON')
    .examples('muster task retry nightly 3 && muster watch nightly')
    .action((team: string, id: string, options: Json & { note?: string; agent?: string }) =>
      change(team, id, { status: 'pending', note: options.note, agentType: options.agent }, options),
    );
  task
    .command('assign <team> <id>')
    .description('give a task to another member, or to a new agent')
    .argument('[member]', 'without one, a new agent takes it')
    .option('--agent <type>', "the type of the new agent (default: the task's, or else as for add)")
    .jsonOption('print the task as JSON')
    .examples('muster task assign nightly 3 tester', 'muster task assign nightly 3 --agent Plan')
    .action(assign);
  task
    .command('revert <team> <id>')
    .description("take a task's change off the team's branch, with a new commit that passes the checks")
    .jsonOption('print the queued merge as JSON')
    .examples('muster diff nightly --task 3', 'muster task revert nightly 3 && muster watch nightly')
    .action(revert);
  task
    .command('delete <team> <id>')
    .description('go on without a task; what it has landed stays')
    .jsonOption('print the task as JSON')
    .examples('muster task delete nightly 3')
    .action((team: string, id: string, options: Json) => change(team, id, { status: 'deleted' }, options));
}

/** A text that is more than a subject is kept whole, as the description. */
export function taskFrom(text: string, more?: string): Pick<CreateTask, 'subject' | 'description'> {
  const subject = firstLine(text.trim(), SUBJECT_CHARS);
  const description = [subject !== text.trim() && text, more].filter(Boolean).join('\n\n');
  return { subject, description };
}

export async function usualType(daemon: DaemonClient, team: string): Promise<string> {
  // A daemon of an earlier release does not say.
  return (await daemon.call('listAgentTypes', { team })).usualType ?? DEFAULT_TYPE;
}

async function add(team: string, argument: string | undefined, options: AddOptions): Promise<void> {
  const text = await argumentOrInput(argument, 'task');
  if (text.trim() === '')
    throw new UsageError(`Give the task as an argument or on standard input: muster task add ${team} "TEXT"`);
  const { owner, unassigned, agent, after, description } = options;
  await withDaemon(async (daemon) => {
    const agentType = owner === undefined && !unassigned ? (agent ?? (await usualType(daemon, team))) : undefined;
    const body = { ...taskFrom(text, description), blockedBy: after, owner, agentType };
    await report(daemon, team, await daemon.call('createTask', { team, body }), options);
  });
}

function change(team: string, id: string, body: UpdateTask, options: Json): Promise<void> {
  return withDaemon(async (daemon) =>
    report(daemon, team, await daemon.call('updateTask', { team, id, body }), options),
  );
}

function assign(
  team: string,
  id: string,
  owner: string | undefined,
  options: Json & { agent?: string },
): Promise<void> {
  if (owner !== undefined && options.agent !== undefined) throw new UsageError('Give a member or --agent, not both.');
  return withDaemon(async (daemon) => {
    const { status, agentType } = await daemon.call('getTask', { team, id });
    if (status === 'completed')
      throw new Error(`Task ${id} is completed. To have it done again: muster task retry ${team} ${id}`);
    const taker =
      owner === undefined ? { agentType: options.agent ?? agentType ?? (await usualType(daemon, team)) } : { owner };
    const task = await daemon.call('updateTask', { team, id, body: { ...taker, status: 'pending' } });
    await report(daemon, team, task, options);
  });
}

function revert(team: string, id: string, { json }: Json): Promise<void> {
  return withDaemon(async (daemon) => {
    const merge = await daemon.call('revertTask', { team, id });
    printResult(json, merge, printable(`Queued: ${merge.subject}`));
    warnIfUnattended(daemon, await daemon.call('getTeam', { team }));
  });
}

/** The task is read again, since an agent may have been started for it as the change settled. */
async function report(daemon: DaemonClient, team: string, changed: Task, { json }: Json): Promise<void> {
  const task = changed.status === 'deleted' ? changed : await daemon.call('getTask', { team, id: changed.id });
  printResult(json, task, describe(task));
  warnIfUnattended(daemon, await daemon.call('getTeam', { team }));
}

function describe({ id, subject, status, owner, blockedBy, ready, reverted, result }: Task): string {
  const state = [
    reverted && status === 'completed' ? 'reverted' : status.replace('_', ' '),
    owner,
    status === 'pending' && !ready && `after ${blockedBy.join(' and ')}`,
  ];
  return entry(`Task ${id} (${state.filter(Boolean).join(', ')}): ${subject}`, [
    status === 'failed' && result !== null && firstLine(result, 400),
  ]);
}
