// Work that git refused is in no checkpoint, so the checks pass without it. Its agent is reminded once, and then the
// user is told.

import { isDeepStrictEqual } from 'node:util';
import type { Notice } from '../../schema/agents/notice.ts';
import { type Refusal, refusalNotice, UNSAVED_WORK } from '../../schema/agents/unsaved.ts';
import { listSome } from '../../schema/basics/text.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import { setStrikes } from '../guards/strikes.ts';
import { warn } from '../teams/warnings.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

const MOST_KEPT = 200;

/** `refused` is all that the agent's latest checkpoint lacks. */
export function recordRefusals(tx: TeamTx, agent: AgentRow, refused: Refusal[]): void {
  const { refused: before = [], remindedOfRefused } = agent.strikes;
  const kept = refused.slice(0, MOST_KEPT);
  if (isDeepStrictEqual(kept, before)) return;
  const areAllKnown = kept.every(({ what }) => before.some((known) => known.what === what));
  setStrikes(tx, agent, { refused: kept, remindedOfRefused: remindedOfRefused && areAllKnown });
}

/** For an agent that is about to hand its work in. Returns the reminder, if it is to go back for one. */
export function remindOrWarnOfRefusals(tx: TeamTx, agent: AgentRow): Notice | null {
  const { refused = [], remindedOfRefused } = agent.strikes;
  if (refused.length === 0 || remindedOfRefused) {
    warnOfRefusals(tx, agent);
    return null;
  }
  setStrikes(tx, agent, { remindedOfRefused: true });
  return refusalNotice(refused);
}

export function warnOfRefusals(tx: TeamTx, { name, strikes: { refused = [] } }: AgentRow): void {
  if (refused.length === 0) return;
  const files = listSome(refused.map(({ what }) => what));
  const causes = listSome([...new Set(refused.map(({ cause }) => cause))]);
  warn(tx, UNSAVED_WORK, `${name} left changes that git refused to save: ${files}. Git said: ${causes}`);
}
