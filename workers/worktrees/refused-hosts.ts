// What people are told when the sandbox has kept `setup` or `verify` from a host.

import { clip, listSome } from '../../schema/basics/text.ts';
import { EVERY_HOST, parseHostRule } from '../../schema/project/host-rule.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import { ruleFor } from '../../workspace/network/host-rules.ts';

const MOST = { hosts: 3, hostChars: 260 };
const HTTPS_PORT = 443;

/** The entry by which the team's maker may allow a host. A person may only use those of their token, as written. */
function entryFor({ limits }: Pick<TeamRow, 'limits'>, refused: string): string | undefined {
  if (!limits || limits.allowedHosts.includes(EVERY_HOST)) return refused;
  const to = parseHostRule(refused);
  return limits.allowedHosts.find((entry) => {
    const rule = parseHostRule(entry);
    return to && rule && ruleFor([rule], to.host, to.port ?? HTTPS_PORT);
  });
}

const list = (hosts: string[]): string =>
  listSome(
    [...new Set(hosts)].map((host) => clip(host, MOST.hostChars)),
    MOST.hosts,
  );

/** The rest of a sentence that begins "the sandbox". The dashboard knows the words "the team's allowedHosts". */
export function describeRefusal(team: Pick<TeamRow, 'limits'>, refused: string[]): string {
  const entries = refused.flatMap((host) => entryFor(team, host) ?? []);
  const them = refused.length === 1 ? 'it' : 'them';
  const added = list(entries) === list(refused) ? them : list(entries);
  const remedy = entries.length < refused.length ? `the admin must add ${them}` : `add ${added}`;
  return `refused ${list(refused)} (to allow ${them}, ${remedy} to the team's allowedHosts)`;
}
