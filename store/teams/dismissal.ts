import type { TeamRow } from '../../schema/tables/index.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { teamView } from '../views.ts';
import { readNeeds } from './needs.ts';

async function keysOfNeeds(tx: TeamTx): Promise<string[]> {
  await tx.flushAgents();
  const needs = (await readNeeds(tx.db, [tx.team])).get(tx.team.id) ?? [];
  return needs.flatMap(({ needsPerson, keys }) => (needsPerson ? keys : []));
}

/** It does not count as a change, which would make the team young again. */
function setDismissal(tx: TeamTx, dismissal: TeamRow['dismissal']): void {
  const { updatedAt } = tx.team;
  tx.updateTeam({ dismissal });
  tx.emit('team.updated', { ...teamView(tx.team), updatedAt: updatedAt.toISOString() });
  tx.updateTeam({ updatedAt });
}

/** A person has seen what the team needs now, and wants to hear only of anything new. The team itself goes on. */
export async function dismissTeam(tx: TeamTx): Promise<void> {
  if (!tx.team.dismissal) setDismissal(tx, { at: tx.now.toISOString(), seen: await keysOfNeeds(tx) });
}

export function undismissTeam(tx: TeamTx): void {
  if (tx.team.dismissal) setDismissal(tx, null);
}

/** A need that has passed is forgotten, so that it is new if it comes again. */
export async function undismissIfNeeded(tx: TeamTx): Promise<void> {
  const { dismissal } = tx.team;
  if (!dismissal) return;
  const [keys, seen] = [await keysOfNeeds(tx), new Set(dismissal.seen)];
  if (keys.some((key) => !seen.has(key))) undismissTeam(tx);
  else if (keys.length < seen.size) tx.updateTeam({ dismissal: { ...dismissal, seen: keys } });
}
