// What a tool's result keeps of each thing. The caller is a model, which pays for every field that it reads.
import type { Agent } from '../../schema/agents/agent.ts';
import { tailOf } from '../../schema/basics/text.ts';
import type { Merge } from '../../schema/teams/merge.ts';
import type { Task } from '../../schema/teams/task.ts';
import type { Team } from '../../schema/teams/team.ts';

const OUTPUT_CHARS = 2_000;

function pick<T, Key extends keyof T>(thing: T, ...keys: Key[]): Pick<T, Key> {
  return Object.fromEntries(keys.map((key) => [key, thing[key]])) as Pick<T, Key>;
}

export const briefTeam = (team: Team): object =>
  pick(team, 'name', 'status', 'reason', 'branch', 'head', 'verified', 'published', 'pushed', 'costUsd');

export const briefAgent = (agent: Agent): object =>
  pick(agent, 'name', 'type', 'role', 'status', 'waitingOn', 'waitingFor', 'taskId', 'error', 'costUsd');

export const briefTask = (task: Task): object => pick(task, 'id', 'subject', 'status', 'owner', 'blockedBy', 'ready');

export const briefMerge = (merge: Merge): object => ({
  ...pick(merge, 'agent', 'taskId', 'subject', 'status', 'commit', 'verified', 'conflicts'),
  ...(merge.status !== 'landed' && merge.output && { output: tailOf(merge.output, OUTPUT_CHARS) }),
});
