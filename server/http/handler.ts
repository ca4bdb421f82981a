import type { BodyOf, Operation, ParamsOf, QueryOf, ResponseOf } from '../../schema/api/routes/index.ts';
import { MusterError } from '../../schema/basics/errors.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import type { Database, Store } from '../../store/store.ts';
import { findTeamById } from '../../store/teams/rows.ts';
import { once, type RequestKey } from '../../store/transaction/idempotency.ts';
import { inTeam } from '../../store/transaction/in-team.ts';
import type { TeamTx } from '../../store/transaction/team-tx.ts';
import { abortWithAny } from '../../workspace/async/any-signal.ts';
import { type Attempt, authorize, type Principal, reachTeam } from '../access/principal.ts';
import type { Services } from '../services.ts';
import { validateParam } from './input.ts';

/** A request that has been authorized and validated. */
export interface Call<Op extends Operation = Operation> extends Services {
  principal: Principal;
  params: ParamsOf<Op>;
  query: QueryOf<Op>;
  body: BodyOf<Op>;
  requestKey: RequestKey | null;
  request: Request;
}

export type Handler<Op extends Operation> = (call: Call<Op>) => Promise<ResponseOf<Op> | Response>;
export type Handlers = { [Op in Operation]: Handler<Op> };

type TeamCall = Services & Pick<Call, 'principal' | 'requestKey' | 'request'> & { params: { team: string } };

export const teamOf = ({ store, principal, params }: TeamCall): Promise<TeamRow> =>
  reachTeam(store.db, principal, params.team);

/** For a route outside `API`: lets the request in, and finds the team that its path names. */
export function admitToTeam({ db }: Store, principal: Principal, attempt: Attempt): Promise<TeamRow> {
  authorize(principal, attempt);
  return reachTeam(db, principal, validateParam('team', attempt.team));
}

/** The handler of a list that the store reads by a team's id. */
export function teamList<Query, T>(
  read: (db: Database, teamId: string, query: Query) => Promise<T>,
): (call: TeamCall & { query: Query }) => Promise<T> {
  return async (call) => read(call.store.db, (await teamOf(call)).id, call.query);
}

/** One idempotent transaction on the team in the path. The answer shows the status that the change led to. */
export async function changeTeam<Changed, T = Changed>(
  call: TeamCall,
  change: (tx: TeamTx) => Promise<Changed> | Changed,
  present = (changed: Changed, _team: TeamRow): T => changed as unknown as T,
): Promise<T> {
  const { id } = await teamOf(call);
  return inTeam(call.store, id, (tx) =>
    once(
      tx,
      call.requestKey,
      () => change(tx),
      (changed) => present(changed, tx.team),
    ),
  );
}

/** By id, since another team may have taken the name of a deleted one. */
async function readAgain({ store }: Services, { id, name }: TeamRow): Promise<TeamRow> {
  const team = await findTeamById(store.db, id);
  if (!team) throw new MusterError('team_not_found', `Team ${name} has been deleted.`);
  return team;
}

/** Reads again whenever the team has news, until the value rests or `seconds` have passed. */
export async function waitUntil<T>(
  call: TeamCall,
  seconds: number,
  read: (team: TeamRow) => Promise<{ value: T; rests: boolean }> | { value: T; rests: boolean },
): Promise<T> {
  let team = await teamOf(call);
  const over = new AbortController();
  const timer = setTimeout(() => over.abort(), seconds * 1_000);
  try {
    let { value, rests } = await read(team);
    if (rests || seconds === 0) return value;
    const revoked = call.openRequests.hold(call.principal, over.signal);
    const signal = abortWithAny(over, [revoked, call.request.signal, call.closing]);
    const waiter = call.feeds.follow(team, signal).waiter(signal);
    while (!rests && !signal.aborted) {
      await waiter.newsBeyond(team.lastSeq);
      revoked.throwIfAborted();
      team = await readAgain(call, team);
      ({ value, rests } = await read(team));
    }
    return value;
  } catch (error) {
    // A team that is deleted between two reads takes its members and tasks along, but it is the cause to name.
    await readAgain(call, team);
    throw error;
  } finally {
    clearTimeout(timer);
    over.abort();
  }
}
