// Whether a daemon that a command starts could run agents. Other vendors' need no key of Muster's own.

import { HOW_TO_ADD_ACP, isAcpType } from '../../schema/project/agent-types.ts';
import { keyProblem } from '../../workers/models/providers/provider.ts';
import type { Config } from '../config/config.ts';

const TRY_THE_DEMO = `To see Muster work without a key, run "muster demo" (in a clone: npm start -- demo).`;

/** The agent types that a command knows it will need, by the flag that chooses each. */
export type WantedTypes = Partial<Record<'--agent' | '--review', string>>;

/** With no type wanted, it is enough that some agent can run. */
export function whyCannotRun({ model, acpPrograms }: Config, wanted: WantedTypes = {}): string | null {
  const isInstalled = (name: string): boolean =>
    acpPrograms.some(({ type }) => type.toLowerCase() === name.toLowerCase());
  const choices = Object.entries(wanted);
  const absent = choices.find(([, type]) => isAcpType(type) && !isInstalled(type));
  if (absent) return `${absent[0]}: there is no agent type "${absent[1]}". ${HOW_TO_ADD_ACP}`;
  const noKey = keyProblem(model);
  if (!noKey) return null;
  const [other] = acpPrograms;
  if (!other) return `${noKey}\n${TRY_THE_DEMO}`;
  const flags = choices.filter(([, type]) => !isAcpType(type)).map(([flag]) => `${flag} ${other.type}`);
  return flags.length === 0 ? null : `${noKey}\nOr use an agent that brings its own model: ${flags.join(' ')}`;
}

export const canRunAgents = (config: Config): boolean => whyCannotRun(config) === null;
