import { MusterError } from '../../schema/basics/errors.ts';
import type { ForgeKind, ForgeRepository } from '../../schema/teams/forge.ts';
import { parseRemote } from '../../schema/teams/repo-names.ts';
import { proxyChooser } from '../../workspace/network/machine-proxy.ts';
import type { Environment } from '../../workspace/process/program.ts';
import { publicAddress } from '../../workspace/source/refs.ts';
import { type Forge, ForgeError } from './forge.ts';
import { Gitea } from './gitea/gitea.ts';
import { GitHub } from './github/github.ts';
import { Connection } from './http/connection.ts';
import { RepositoryApi } from './http/repository-api.ts';
import { Transport } from './http/transport.ts';
import { isOnSite, repositoryAt } from './remote.ts';
import { type ForgeSite, hasToken, whyNoToken } from './site.ts';

export interface ForgesConfig {
  sites: ForgeSite[];
  pollMs: number;
  bots: string[];
}

const IMPLEMENTATIONS: Record<ForgeKind, new (api: RepositoryApi) => Forge> = { github: GitHub, gitea: Gitea };

/** The forges that this server has tokens for. Nothing is asked of one until a `Forge` is used. */
export class Forges {
  readonly pollMs: number;
  /** Logins, in lower case, whose comments count like a writer's. */
  readonly bots: string[];
  readonly #sites: ForgeSite[];
  readonly #connections: Connection[];

  /** `env` has the proxy settings. `warn` hears, once each, of what a token's rights keep Muster from seeing. */
  constructor({ sites, pollMs, bots }: ForgesConfig, env: Environment, warn: (message: string) => void) {
    this.pollMs = pollMs;
    this.bots = bots;
    this.#sites = sites;
    const transport = new Transport(proxyChooser(env));
    this.#connections = sites.filter(hasToken).map((site) => new Connection(site, transport, warn));
  }

  locate(remoteUrl: string): ForgeRepository {
    const refusal = (detail: string): MusterError => new MusterError('invalid_repo', detail);
    const remote = parseRemote(remoteUrl);
    const site = remote && this.#sites.find((each) => isOnSite(remote, each));
    if (!site)
      throw refusal(
        `${publicAddress(remoteUrl)} is on no forge that the server knows. It knows ${this.#sites.map(({ host }) => host).join(' and ')}. Name a self-hosted one in MUSTER_FORGES, as gitea=URL or github=URL.`,
      );
    const repository = repositoryAt(remote, site);
    if (!repository)
      throw refusal(
        `${publicAddress(remoteUrl)} is not of the form ${site.host}/OWNER/NAME. If the forge is under a sub-path, give that in MUSTER_FORGES.`,
      );
    if (!hasToken(site)) throw refusal(whyNoToken(site));
    return repository;
  }

  open(repository: ForgeRepository, signal: AbortSignal): Forge {
    return new IMPLEMENTATIONS[repository.kind](new RepositoryApi(this.#connectionTo(repository), repository, signal));
  }

  /** The login of the token's account. */
  accountOn(site: ForgeSite, signal: AbortSignal): Promise<string> {
    return this.#connectionTo(site).account(signal);
  }

  #connectionTo({ kind, host }: Pick<ForgeSite, 'kind' | 'host'>): Connection {
    const isWanted = (site: ForgeSite): boolean => site.kind === kind && site.host === host;
    const connection = this.#connections.find(({ site }) => isWanted(site));
    if (connection) return connection;
    const site = this.#sites.find(isWanted);
    const cause = site ? whyNoToken(site) : `The server no longer knows ${host}. Put ${kind}=${host} in MUSTER_FORGES.`;
    throw new ForgeError(cause, false);
  }
}
