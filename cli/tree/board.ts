import { type Agent, USER } from '../../schema/agents/agent.ts';
import type { TeamEvent } from '../../schema/api/events.ts';
import type { Run } from '../../schema/teams/run.ts';
import type { Task } from '../../schema/teams/task.ts';
import type { Team } from '../../schema/teams/team.ts';
import type { DaemonClient } from '../connection/daemon-client.ts';
import { gistOf } from '../views/progress.ts';

/** How a team stands: a snapshot, which its events keep up to date. */
export class Board {
  readonly team: Team;
  readonly agents: Map<string, Agent>;
  readonly tasks: Map<string, Task>;
  /** Each agent's latest tool call, until it rests. */
  readonly calls = new Map<string, string>();
  /** These are read and not followed, since no event has every line of their output. */
  runs: Run[];

  static async read(daemon: DaemonClient, team: Team): Promise<Board> {
    const request = { team: team.name };
    return new Board(
      team,
      await daemon.list('listAgents', request),
      await daemon.list('listTasks', request),
      await daemon.list('listRuns', request),
    );
  }

  constructor(team: Team, agents: Agent[], tasks: Task[], runs: Run[] = []) {
    this.runs = runs;
    this.team = { ...team };
    this.agents = new Map(agents.filter(({ name }) => name !== USER).map((agent) => [agent.name, agent]));
    this.tasks = new Map(tasks.map((task) => [task.id, task]));
  }

  /** Events may be older than the snapshot. Each sets a state and adds to none, so the last one leaves it right. */
  apply({ type, data, agent: name = '' }: TeamEvent): void {
    const agent = this.agents.get(name);
    if (type === 'team.status') Object.assign(this.team, data);
    if (type === 'agent.created' && !agent && data.name !== USER) this.agents.set(data.name, { ...data });
    if (type === 'agent.status' && agent) Object.assign(agent, data);
    if (type === 'agent.status' && (data.status === 'idle' || data.status === 'completed')) this.calls.delete(name);
    if (type === 'tool.started') this.calls.set(name, `${data.name} ${gistOf(data.input)}`);
    if (type !== 'task.created' && type !== 'task.updated') return;
    if (data.status === 'deleted') this.tasks.delete(data.id);
    else this.tasks.set(data.id, data);
  }

  /** Costs are read and not summed, since a token may not see every event that has one. */
  setCosts({ costUsd, maxBudgetUsd }: Team, agents: Agent[]): void {
    Object.assign(this.team, { costUsd, maxBudgetUsd });
    for (const { name, costUsd } of agents) Object.assign(this.agents.get(name) ?? {}, { costUsd });
  }
}
