import { environmentBlock } from '../../prompts/environment.ts';
import { clip } from '../../schema/basics/text.ts';
import type { AgentRow, TeamRow } from '../../schema/tables/index.ts';
import { plainVariablesOf } from '../../store/views.ts';
import { commandEnvironment, confinementOf, hasOwnNetwork } from '../../workspace/environment/command-environment.ts';
import type { UserSettings } from '../../workspace/environment/settings.ts';
import type { Sandbox } from '../../workspace/sandbox/sandbox.ts';
import { maskFor } from '../secrets/secrets.ts';

export interface Machine {
  sandbox: Sandbox;
  userSettings: UserSettings;
}

const VALUE_CHARS = 200;

/** What the agent's commands will find on this worker: variables, network and dependencies. */
export function describeEnvironment(machine: Machine, team: TeamRow, agent: AgentRow, tools: string[]): string[] {
  if (!tools.includes('Bash')) return [];
  const { setup, allowedHosts } = team.settings;
  const vars = plainVariablesOf(team);
  const confinement = confinementOf(machine.sandbox.confines, allowedHosts);
  const isOwn = (name: string): boolean => Object.hasOwn(vars, name) || Object.hasOwn(team.env, name);
  return [
    environmentBlock({
      vars: Object.entries(vars)
        .filter(([name]) => !Object.hasOwn(team.env, name))
        .map(([name, value]) => `${name}=${JSON.stringify(clip(maskFor(team, value), VALUE_CHARS))}`),
      secrets: Object.keys(team.env),
      others: Object.keys(commandEnvironment(machine.userSettings, confinement, '', {})).filter((name) => !isOwn(name)),
      allowedHosts: hasOwnNetwork(confinement) ? allowedHosts : null,
      setup: setup === null || agent.readOnly ? null : maskFor(team, setup),
    }),
  ];
}
