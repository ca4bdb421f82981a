import { expandVariables } from '../../schema/basics/variables.ts';
import { type McpServer, serverKey } from '../../schema/project/mcp-server.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import { plainVariablesOf } from '../../store/views.ts';
import { maskSecrets } from '../../workspace/process/output.ts';
import { secretsOf, variablesFor } from '../secrets/secrets.ts';

/** One server of one team, with its variables filled in. */
export interface ServerConfig {
  /** As the names of its tools spell it. */
  name: string;
  server: McpServer;
  isFromRepo: boolean;
  /** Variables that it names and the team does not have. They stay as they are written. */
  unset: string[];
  /** Changes whenever a running server would have to be started afresh. */
  identity: string;
}

/** Where both have a server of one name, the team's stands in place of the repository's. */
export function serversOf(team: TeamRow): ServerConfig[] {
  const entries = [
    ...Object.entries(team.settings.trustRepo ? team.repoRules.mcpServers : {}).map(
      (entry) => [...entry, true] as const,
    ),
    ...Object.entries(team.mcpServers).map((entry) => [...entry, false] as const),
  ];
  const configs = entries.map(([written, raw, isFromRepo]): ServerConfig => {
    const name = serverKey(written);
    const variables = variablesFor(team, 'command');
    const { server, unset } = expand(raw, variables);
    const identity = JSON.stringify([team.id, name, server, variables, isFromRepo && team.settings.allowedHosts]);
    return { name, server, isFromRepo, unset, identity };
  });
  return [...new Map(configs.map((config) => [config.name.toLowerCase(), config])).values()];
}

function expand(raw: McpServer, env: Record<string, string>): Pick<ServerConfig, 'server' | 'unset'> {
  const unset = new Set<string>();
  const fill = (text: string): string => expandVariables(text, env, unset);
  const fillAll = (values: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, fill(value)]));
  const server: McpServer =
    'url' in raw
      ? { ...raw, url: fill(raw.url), headers: fillAll(raw.headers) }
      : { ...raw, command: fill(raw.command), args: raw.args?.map(fill), env: fillAll(raw.env) };
  return { server, unset: [...unset] };
}

/** Hides the team's secrets, and the server's own variables or headers unless the repository shows them anyway. */
export function maskerOf(team: TeamRow, { server, isFromRepo }: ServerConfig): (text: string) => string {
  const own = isFromRepo ? {} : (('url' in server ? server.headers : server.env) ?? {});
  // A token is also quoted without its scheme, and inside JSON. `maskSecrets` takes each line by itself.
  const spellings = (value: string): string =>
    [value, value.replace(/^(Bearer|Basic|Token) /i, ''), JSON.stringify(value).slice(1, -1)].join('\n');
  const secrets = new Map<string, string>();
  const teams = [...secretsOf(team)].flatMap(([name, parts]) => parts.map((part) => [name, part] as const));
  // Plain variables and what the base shows stay readable when a server is given them.
  const plain = [...Object.values(plainVariablesOf(team)), ...(team.publicValues?.found ?? [])];
  for (const [name, value] of [...teams, ...Object.entries(own).filter(([, value]) => !plain.includes(value))])
    secrets.set(name, `${secrets.get(name) ?? ''}\n${spellings(value)}`);
  return (text) => maskSecrets(text, Object.fromEntries(secrets));
}
