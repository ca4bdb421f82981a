import { and, desc, eq, gt, inArray, isNotNull, isNull, lt, not, type SQL, sql } from 'drizzle-orm';
import type { Token } from '../schema/api/token.ts';
import { MusterError } from '../schema/basics/errors.ts';
import type { Page, PageQuery } from '../schema/basics/fields.ts';
import { withoutCredentials } from '../schema/basics/text.ts';
import { type TokenRow, teams, tokens } from '../schema/tables/index.ts';
import type { Grant, Person } from '../schema/teams/person.ts';
import { findRepo } from '../schema/teams/repo-names.ts';
import { readPage } from './database/paging.ts';
import { wherePerson } from './people.ts';
import { type Database, only } from './store.ts';

/** A token's row with its team's name. */
export type StoredToken = TokenRow & { team: string | null };

const isLive = isNull(tokens.revokedAt);

export const grantOf = ({ person, repos, limits }: TokenRow): Grant | null =>
  person && repos && limits && { person, repos, limits };

export const grantView = (grant: Grant | null): Pick<Token, keyof Grant> =>
  grant ? { ...grant, repos: grant.repos.map(withoutCredentials) } : { person: null, repos: null, limits: null };

export function tokenView(token: StoredToken): Token {
  const { id, team, member, readOnly, createdAt } = token;
  return { id: String(id), team, member, readOnly, ...grantView(grantOf(token)), createdAt: createdAt.toISOString() };
}

async function selectTokens(db: Database, where: SQL | undefined, limit: number): Promise<StoredToken[]> {
  const rows = await db
    .select({ token: tokens, team: teams.name })
    .from(tokens)
    .leftJoin(teams, eq(teams.id, tokens.teamId))
    .where(where)
    .orderBy(tokens.id)
    .limit(limit);
  return rows.map(({ token, team }) => ({ ...token, team }));
}

/** Returns the new token, or the one that an earlier request with the same `requestHash` made. */
export async function insertToken(db: Database, token: typeof tokens.$inferInsert): Promise<StoredToken> {
  await db.insert(tokens).values(token).onConflictDoNothing({ target: tokens.requestHash });
  const isIt = token.requestHash ? eq(tokens.requestHash, token.requestHash) : eq(tokens.hash, token.hash);
  return only(await selectTokens(db, isIt, 1));
}

export async function findLiveToken(db: Database, hash: string): Promise<StoredToken | undefined> {
  return (await selectTokens(db, and(eq(tokens.hash, hash), isLive), 1))[0];
}

/** A person's newest token that can write to teams on the repository. */
export async function findGrant(db: Database, person: Person, repo: string): Promise<Grant | undefined> {
  const rows = await db
    .select()
    .from(tokens)
    .where(and(wherePerson(tokens.person, person), isLive, not(tokens.readOnly)))
    .orderBy(desc(tokens.id));
  return rows.flatMap((row) => grantOf(row) ?? []).find(({ repos }) => findRepo(repos, repo));
}

/** What a schedule or a trigger acts with. Null if it is the admin's. */
export async function standingGrant(
  db: Database,
  { createdBy, team }: { createdBy: Person | null; team: { repo?: string } },
): Promise<Grant | null> {
  if (!createdBy) return null;
  const grant = await findGrant(db, createdBy, team.repo ?? '');
  if (!grant) throw new MusterError('forbidden', `${createdBy.name} no longer has a token for this repository.`);
  return grant;
}

export async function liveTokenIds(db: Database, among: number[]): Promise<Set<number>> {
  // One parameter, since a statement takes only so many.
  const ids = sql`(select json_array_elements_text(${JSON.stringify(among)}::text::json)::bigint)`;
  const rows = await db
    .select({ id: tokens.id })
    .from(tokens)
    .where(and(inArray(tokens.id, ids), isLive));
  return new Set(rows.map(({ id }) => id));
}

export function listTokens(db: Database, page: PageQuery): Promise<Page<Token>> {
  const select = (after: number, limit: number): Promise<StoredToken[]> =>
    selectTokens(db, and(gt(tokens.id, after), isLive), limit);
  return readPage(page, select, (token) => token.id, tokenView);
}

/** The row stays for a while, so that a late repeat of the request that made it does not make it anew. */
export async function revokeToken(db: Database, id: number): Promise<void> {
  const revoked = await db
    .update(tokens)
    .set({ revokedAt: sql`now()` })
    .where(and(eq(tokens.id, id), isLive))
    .returning({ id: tokens.id });
  if (revoked.length === 0) throw new MusterError('token_not_found', `There is no token ${id}.`);
}

export async function forgetTokenRequests(db: Database, before: SQL): Promise<void> {
  const isOld = lt(tokens.createdAt, before);
  await db.delete(tokens).where(and(isOld, isNotNull(tokens.revokedAt)));
  await db
    .update(tokens)
    .set({ requestHash: null, salt: null })
    .where(and(isOld, isNotNull(tokens.requestHash)));
}
