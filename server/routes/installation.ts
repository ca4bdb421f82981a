import { API } from '../../schema/api/routes/index.ts';
import { DEFAULT_LIMITS, type Grant } from '../../schema/teams/person.ts';
import { getAgent } from '../../store/agents/rows.ts';
import { slicePage } from '../../store/database/paging.ts';
import { deleteMemory, listMemories, readMemory } from '../../store/memories.ts';
import { readTeam } from '../../store/teams/rows.ts';
import { grantView, insertToken, listTokens, revokeToken, type StoredToken, tokenView } from '../../store/tokens.ts';
import { keyMismatch } from '../../store/transaction/idempotency.ts';
import { inTeam } from '../../store/transaction/in-team.ts';
import { listWorkers } from '../../store/workers.ts';
import { attemptAt, isAdmin, isAuthorized } from '../access/principal.ts';
import { repoToGive } from '../access/repos.ts';
import { deriveSecret, hashOf, newSalt } from '../access/secrets.ts';
import type { Call, Handlers } from '../http/handler.ts';

type Secret = Pick<StoredToken, 'hash' | 'requestHash' | 'salt'>;

async function grantFor({ body, userEnv, isSandboxOff }: Call<'createToken'>): Promise<Grant | null> {
  const { person, repos = [], limits } = body;
  if (!person) return null;
  const given = new Set<string>();
  for (const repo of repos) given.add(await repoToGive(repo, userEnv));
  // Whoever turned the sandbox off has chosen that for every team. One that merely does not work was no one's choice.
  return { person, repos: [...given], limits: { ...DEFAULT_LIMITS, unsandboxed: isSandboxOff, ...limits } };
}

async function storeToken(call: Call<'createToken'>, secret: Secret): Promise<StoredToken> {
  const { store, body } = call;
  const token = { ...secret, ...(await grantFor(call)), member: body.member, readOnly: body.readOnly ?? false };
  if (body.team === undefined) return insertToken(store.db, token);
  const { id: teamId } = await readTeam(store.db, body.team);
  return inTeam(store, teamId, async (tx) => {
    if (body.member !== undefined) await getAgent(tx, body.member);
    return insertToken(tx.sharedDb, { ...token, teamId });
  });
}

export const installationHandlers = {
  async getAccess({ principal }) {
    const { team, member, readOnly, grant } = principal;
    const operations = Object.entries(API)
      .filter(([, route]) => isAuthorized(principal, { ...attemptAt(route), agent: member ?? undefined }))
      .map(([operation]) => operation);
    return { admin: isAdmin(principal), team: team?.name ?? null, member, readOnly, ...grantView(grant), operations };
  },

  async createToken(call) {
    const { requestKey } = call;
    const secretOf = (salt: string): string =>
      deriveSecret(call.token, salt, requestKey ? `${requestKey.key} ${requestKey.fingerprint}` : '');
    const salt = newSalt();
    const stored = await storeToken(call, {
      hash: hashOf(secretOf(salt)),
      requestHash: requestKey && hashOf(requestKey.key),
      salt: requestKey && salt,
    });
    const token = secretOf(stored.salt ?? salt);
    if (hashOf(token) !== stored.hash) throw keyMismatch();
    return { ...tokenView(stored), token };
  },

  listTokens: ({ store, query }) => listTokens(store.db, query),

  async revokeToken({ store, params, openRequests }) {
    await revokeToken(store.db, Number(params.tokenId));
    openRequests.end(Number(params.tokenId));
    return null;
  },

  listMemories: ({ store, query }) => listMemories(store.db, query),
  getMemory: ({ store, params }) => readMemory(store.db, Number(params.memoryId)),
  deleteMemory: ({ store, params }) => deleteMemory(store.db, Number(params.memoryId)).then(() => null),
  listWorkers: async ({ store, query }) => slicePage(await listWorkers(store.db), query),
} satisfies Partial<Handlers>;
