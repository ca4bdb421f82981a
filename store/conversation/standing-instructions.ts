// `appendSystemPrompt` and `outputStyle` reach agents as notices. In the system prompt they would cost each team the
// cached prefix that all share, and could not change while a conversation lasts.

import { driverOf } from '../../schema/agents/drivers.ts';
import type { Notice } from '../../schema/agents/notice.ts';
import { noSuchStyle, noticeOfStyle } from '../../schema/agents/output-style.ts';
import { roleOf } from '../../schema/agents/roles.ts';
import { invalid } from '../../schema/basics/errors.ts';
import type { AgentRow, TeamRow } from '../../schema/tables/index.ts';
import type { TeamSettings } from '../../schema/teams/team-settings.ts';
import { findLead, selectAgents, whereNotEnded } from '../agents/rows.ts';
import { readStyles } from '../project-files/lookup.ts';
import { warn } from '../teams/warnings.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { tell } from './news.ts';

export function appendedNotices({ appendSystemPrompt: text }: TeamSettings): Notice[] {
  return text?.trim() ? [{ kind: 'appended-prompt', text }] : [];
}

/** A style is for those whose answers a person reads: the lead, or with no lead all but subagents and reviewers. */
async function answersToPerson(tx: TeamTx, agent: AgentRow): Promise<boolean> {
  const { leads, worksForParent, reviews } = roleOf(agent);
  return leads || (!worksForParent && !reviews && !(await findLead(tx)));
}

export async function styleNotices(tx: TeamTx, agent: AgentRow): Promise<Notice[]> {
  const { outputStyle } = tx.team.settings;
  if (outputStyle === null || !(await answersToPerson(tx, agent))) return [];
  const styles = await readStyles(tx.db, tx.team.id);
  const notice = noticeOfStyle(outputStyle, styles);
  // Its file has gone since it was chosen.
  if (!notice) warn(tx, 'outputStyle', noSuchStyle(outputStyle, styles));
  return notice && notice.kind !== 'style-default' ? [notice] : [];
}

export async function assertStyleExists({ db, team }: TeamTx): Promise<void> {
  const { outputStyle } = team.settings;
  if (outputStyle === null) return;
  const styles = await readStyles(db, team.id);
  if (!noticeOfStyle(outputStyle, styles)) throw invalid(`outputStyle: ${noSuchStyle(outputStyle, styles)}`);
}

/** Makes a change of either setting reach the conversations that are open. The others get it with their opening. */
export async function applyNewInstructions(tx: TeamTx, before: TeamRow): Promise<void> {
  const { settings } = tx.team;
  const hasNewStyle = settings.outputStyle !== before.settings.outputStyle;
  const hasNewText = settings.appendSystemPrompt !== before.settings.appendSystemPrompt;
  if (!hasNewStyle && !hasNewText) return;
  if (hasNewStyle) await assertStyleExists(tx);
  const withdrawn: Notice[] = appendedNotices(before.settings).map(() => ({ kind: 'appended-prompt-withdrawn' }));
  for (const agent of await selectAgents(tx, whereNotEnded)) {
    if (agent.turnIndex === agent.contextStart || !driverOf(agent).hasConversation) continue;
    if (hasNewText) tell(tx, agent, ...withdrawn, ...appendedNotices(settings));
    if (!hasNewStyle || !(await answersToPerson(tx, agent))) continue;
    const [style] = await styleNotices(tx, agent);
    tell(tx, agent, style ?? { kind: 'style-default' });
  }
}
