import { listSome } from '../schema/basics/text.ts';
import { reminder } from './index.ts';
import { render } from './template.ts';

export interface EnvironmentFacts {
  /** Each as `NAME="value"`. */
  vars: string[];
  /** These and the next are names only. */
  secrets: string[];
  others: string[];
  /** Null where commands have the machine's network. */
  allowedHosts: string[] | null;
  /** Null where none runs for this agent. */
  setup: string | null;
}

const list = (items: string[]): string => listSome(items, 50) || 'none';

export function environmentBlock({ vars, secrets, others, allowedHosts, setup }: EnvironmentFacts): string {
  const network = allowedHosts === null ? 'open' : allowedHosts.length > 0 ? 'some' : 'none';
  return reminder('environment', {
    dependencies: setup === null ? render('environment/no-setup') : render('environment/setup', { command: setup }),
    network: render(`environment/network-${network}`, { hosts: list(allowedHosts ?? []) }),
    vars: list(vars),
    secrets: list(secrets),
    others: list(others.toSorted()),
  });
}
