// A team's reason says what to do in words that suit any client. These are the commands that do it.
import type { Agent } from '../../schema/agents/agent.ts';
import type { Task } from '../../schema/teams/task.ts';
import type { Team } from '../../schema/teams/team.ts';
import type { DaemonClient } from '../connection/daemon-client.ts';
import { undelivered } from './outcome.ts';

interface Members {
  tasks: Task[];
  agents: Agent[];
}

type Remedy = [purpose: string, command: string];

/** How the reasons begin that are about the checks. */
const ABOUT_CHECKS = /^(verify fails|The checks could not run|\d+ changes? cannot land)/;

/** Lines that each name a command. None if the team needs nothing of a person. */
export function remediesFor(team: Team, members: Members): string[] {
  const all = [
    ...(team.status === 'stalled' ? forStall(team, members) : forStatus(team, members)),
    ...forDelivery(team),
    ...forGivingUp(team),
  ];
  return all.map(([purpose, command]) => `${purpose}: muster ${command}`);
}

/** For a command that has not read the team's tasks and agents. */
export async function readRemedies(daemon: DaemonClient, team: Team): Promise<string[]> {
  if (team.status !== 'stalled' && team.status !== 'failed') return remediesFor(team, { tasks: [], agents: [] });
  const request = { team: team.name };
  const [tasks, agents] = await Promise.all([daemon.list('listTasks', request), daemon.list('listAgents', request)]);
  return remediesFor(team, { tasks, agents });
}

function forStatus({ name, status, reason }: Team, { agents }: Members): Remedy[] {
  if (status === 'failed') {
    const isOutOfTurns = agents.some(({ role, errorCode }) => role === 'lead' && errorCode === 'max_turns');
    return [
      ['See what happened', `logs ${name}`],
      ['Go on with', isOutOfTurns ? `run --resume ${name} --max-turns COUNT` : `resume ${name}`],
    ];
  }
  if (status !== 'waiting') return [];
  const remedies: Record<string, Remedy> = {
    model: ['It goes on when the model answers. Try now with', `resume ${name}`],
    budget: ['Go on with', `run --resume ${name} --max-budget-usd AMOUNT`],
    paused: ['Go on with', `resume ${name}`],
    approval: ['See what waits', `approve ${name}`],
    timer: ['See what it waits for', `schedule list --team ${name}`],
    external: ['Give a task to an agent instead', `task assign ${name} ID`],
  };
  const remedy = remedies[reason ?? ''];
  return remedy ? [remedy] : [];
}

function forStall(team: Team, { tasks, agents }: Members): Remedy[] {
  const { name, reason } = team;
  if (ABOUT_CHECKS.test(reason ?? '')) return forChecks(team);
  const waiting = agents.find(({ status }) => status === 'waiting');
  if (waiting) return [['Stop one', `stop ${name} ${waiting.name}`]];
  const stuck = tasks.filter(({ id }) => new RegExp(`\\btask ${id}\\b`, 'i').test(reason ?? ''));
  const [first] = stuck;
  if (!first)
    return [
      ['Tell it what to do', `run --resume ${name} "TEXT"`],
      ['Or go on as it is', `resume ${name}`],
    ];
  const id = stuck.length === 1 ? first.id : 'ID';
  return [
    ['Try a task again', `task retry ${name} ${id}`],
    ['Give it to a new agent, or add the name of a member', `task assign ${name} ${id}`],
    ['Go without it', `task delete ${name} ${id}`],
  ];
}

function forChecks({ name, baseCheck, onRedBase }: Team): Remedy[] {
  const isStoppedByBase = onRedBase === 'stop' && (baseCheck === 'failed' || baseCheck === 'could_not_run');
  const more: Remedy[] = isStoppedByBase
    ? [
        ['Take in a mended base', `sync ${name}`],
        ['Go on unverified', `set ${name} --on-red-base land`],
      ]
    : [['Have the code mended', `run --resume ${name} "TEXT"`]];
  return [
    ['Change the checks', `set ${name} --verify COMMAND --setup COMMAND`],
    ['Run them again', `resume ${name}`],
    ...more,
  ];
}

function forDelivery(team: Team): Remedy[] {
  const { name, status, repo, published, push, head, base } = team;
  if (repo === null || head === base || (status !== 'completed' && status !== 'stopped')) return [];
  // A repository that is a URL has no branch that Muster could move.
  if (!published && !push && repo.includes(':')) return [['Push the work', `set ${name} --push`]];
  return published && undelivered(team) === null ? [] : [['Publish again', `publish ${name}`]];
}

const forGivingUp = ({ name, status, dismissedAt }: Team): Remedy[] =>
  (status === 'stalled' || status === 'failed') && dismissedAt === null ? [['Leave it be', `dismiss ${name}`]] : [];
