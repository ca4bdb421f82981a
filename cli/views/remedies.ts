// A team's reason says what to do in words that suit any client. These are the commands that do it.
import type { Agent } from '../../schema/agents/agent.ts';
import type { Task } from '../../schema/teams/task.ts';
import type { StalledOn, Team } from '../../schema/teams/team.ts';
import type { DaemonClient } from '../connection/daemon-client.ts';
import { undelivered } from './outcome.ts';

interface Members {
  tasks: Task[];
  agents: Agent[];
}

type Remedy = [purpose: string, command: string];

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

const forStall = (team: Team, members: Members): Remedy[] => FOR_STALL[team.stalledOn ?? 'failure'](team, members);

const FOR_STALL: Record<StalledOn, (team: Team, members: Members) => Remedy[]> = {
  base: ({ name, baseCheck }) => [
    ...forChecks(name),
    ['Take in a mended base', `sync ${name}`],
    ...(baseCheck === 'failed' ? [['Go on unverified', `set ${name} --on-red-base land`] satisfies Remedy] : []),
  ],
  merge: ({ name }) => [...forChecks(name), ['Have the code mended', `run --resume ${name} "TEXT"`]],
  head: ({ name }) => [...forChecks(name), ['Have the code mended', `run --resume ${name} "TEXT"`]],
  tasks: ({ name }, { tasks }) => forTasks(name, tasks.filter(isObstacle)),
  mend: ({ name }, { tasks }) =>
    forTasks(
      name,
      tasks.filter(({ status }) => status === 'failed'),
    ),
  agents: ({ name }, { agents }) =>
    agents
      .filter(({ status }) => status === 'waiting')
      .slice(0, 1)
      .map((agent) => ['Stop one', `stop ${name} ${agent.name}`]),
  mail: ({ name }) => forNewInput(name),
  failure: ({ name }) => forNewInput(name),
};

const forChecks = (team: string): Remedy[] => [
  ['Change the checks', `set ${team} --verify COMMAND --setup COMMAND`],
  ['Run them again', `resume ${team}`],
];

const isObstacle = ({ status, ready }: Task): boolean => ready || status === 'in_progress' || status === 'failed';

function forTasks(team: string, [first, ...others]: Task[]): Remedy[] {
  const id = first && others.length === 0 ? first.id : 'ID';
  return [
    ['Try a task again', `task retry ${team} ${id}`],
    ['Give it to a new agent, or add the name of a member', `task assign ${team} ${id}`],
    ['Go without it', `task delete ${team} ${id}`],
  ];
}

const forNewInput = (team: string): Remedy[] => [
  ['Tell it what to do', `run --resume ${team} "TEXT"`],
  ['Or go on as it is', `resume ${team}`],
];

function forDelivery(team: Team): Remedy[] {
  const { name, status, repo, published, push, head, base } = team;
  if (repo === null || head === base || (status !== 'completed' && status !== 'stopped')) return [];
  // A repository that is a URL has no branch that Muster could move.
  if (!published && !push && repo.includes(':')) return [['Push the work', `set ${name} --push`]];
  if (published && undelivered(team) === null) return [];
  const again: Remedy = ['Publish again', `publish ${name}`];
  const lacksOnlyPullRequest = team.pushed && team.pullRequestOptions && !team.pullRequest;
  return lacksOnlyPullRequest ? [again, ['Merge into another branch', `set ${name} --pr-base BRANCH`]] : [again];
}

const forGivingUp = ({ name, status, dismissedAt }: Team): Remedy[] =>
  (status === 'stalled' || status === 'failed') && dismissedAt === null ? [['Leave it be', `dismiss ${name}`]] : [];
