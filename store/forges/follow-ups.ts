// What comes from a forge becomes work in the transaction that notes its id, so nothing is lost or done twice.
import { and, eq, inArray } from 'drizzle-orm';
import { type FollowUpRow, followUps, forgeInputs } from '../../schema/tables/index.ts';
import { CI_TRIES } from '../../schema/teams/pull-request.ts';
import { usualTypeOf } from '../agent-types/lookup.ts';
import { findLead } from '../agents/rows.ts';
import { answerApproval } from '../approvals/answer.ts';
import { readApproval } from '../approvals/rows.ts';
import { sendMessage } from '../mail/send.ts';
import type { Reader } from '../store.ts';
import { createTask } from '../tasks/create.ts';
import { resumeTeam } from '../teams/control.ts';
import { noteOutsideInput } from '../teams/progress.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { standingOf } from './ending.ts';
import { mayGoOn } from './trigger-limits.ts';

export interface FollowUp extends Pick<FollowUpRow, 'kind' | 'url'> {
  /** The forge's ids of what it came from. */
  keys: string[];
  subject: string;
  text: string;
  /** On an issue, the status comment is the reply. */
  wantsReply: boolean;
}

export async function readHandledKeys(db: Reader, teamId: string): Promise<Set<string>> {
  const rows = await db.select({ key: forgeInputs.key }).from(forgeInputs).where(eq(forgeInputs.teamId, teamId));
  return new Set(rows.map(({ key }) => key));
}

/** False when all of them were handled before. */
export async function markHandled(tx: TeamTx, keys: string[]): Promise<boolean> {
  const rows = keys.map((key) => ({ teamId: tx.team.id, key }));
  return (await tx.insert(forgeInputs).values(rows).onConflictDoNothing().returning()).length > 0;
}

/** Does work for an input once. False when its trigger's budget has no room for it, which leaves it to a later look. */
export async function actOnce(tx: TeamTx, keys: string[], act: () => Promise<void>): Promise<boolean> {
  if (!(await mayGoOn(tx))) return false;
  if (await markHandled(tx, keys)) await act();
  return true;
}

export function takeFollowUp(tx: TeamTx, followUp: FollowUp): Promise<boolean> {
  const { keys, kind, url, wantsReply } = followUp;
  return actOnce(tx, keys, async () => {
    const refusal = await refusalOf(tx, followUp);
    const taskId = refusal === null ? await handOver(tx, followUp) : null;
    const row = { teamId: tx.team.id, kind, url, taskId, refusal, isAnswered: !wantsReply, createdAt: tx.now };
    await tx.insert(followUps).values(row);
  });
}

async function refusalOf(tx: TeamTx, { kind }: FollowUp): Promise<string | null> {
  if (tx.team.ended === 'stopped') return 'The team was stopped, and takes no more work.';
  if (kind !== 'checks') return null;
  const earlier = await listFollowUps(tx.db, tx.team.id);
  const tries = earlier.length - 1 - earlier.findLastIndex((other) => other.kind !== 'checks');
  return tries < CI_TRIES ? null : `CI still fails after ${CI_TRIES} tries, so Muster leaves it to a person.`;
}

/** Returns the task, if there is no lead to take it. */
async function handOver(tx: TeamTx, { subject, text }: FollowUp): Promise<number | null> {
  // Whoever writes has read why the team is stuck, and has no other way to resume it from there.
  if (['failed', 'stalled'].includes(standingOf(tx.team).status)) await resumeTeam(tx);
  const lead = await findLead(tx);
  if (lead) {
    await sendMessage(tx, { to: lead.name, summary: subject, content: text });
    return null;
  }
  noteOutsideInput(tx);
  return (await createTask(tx, { subject, description: text, agentType: await usualTypeOf(tx) })).id;
}

/** If someone has answered meanwhile, the comment is left to a later look. */
export async function answerQuestion(
  tx: TeamTx,
  approvalId: string,
  { key, text, by }: { key: string; text: string; by: string },
): Promise<void> {
  const { status } = await readApproval(tx.db, tx.team.id, approvalId);
  if (status === 'pending' && (await markHandled(tx, [key])))
    await answerApproval(tx, approvalId, { approve: true, feedback: text }, by);
}

export function listFollowUps(db: Reader, teamId: string): Promise<FollowUpRow[]> {
  return db.select().from(followUps).where(eq(followUps.teamId, teamId)).orderBy(followUps.id);
}

export async function markAnswered(tx: TeamTx, ids: number[]): Promise<void> {
  const chosen = and(eq(followUps.teamId, tx.team.id), inArray(followUps.id, ids));
  await tx.update(followUps).set({ isAnswered: true }).where(chosen);
}
