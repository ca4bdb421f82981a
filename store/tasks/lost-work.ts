// Changes that a failure kept from landing. A team does not complete as if they had never been made.

import type { SQL } from 'drizzle-orm';
import { and, eq, sql } from 'drizzle-orm';
import { roleOf } from '../../schema/agents/roles.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { clip, listSome } from '../../schema/basics/text.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import { shelves, tasks } from '../../schema/tables/index.ts';
import type { Shelf } from '../../schema/teams/merge.ts';
import { usualTypeOf } from '../agent-types/lookup.ts';
import { getAgent } from '../agents/rows.ts';
import { readBriefs } from '../conversation/briefs.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { createTask } from './create.ts';
import { closeTask } from './lifecycle.ts';

export async function markLost(tx: TeamTx, lost: Shelf[]): Promise<void> {
  for (const { ref } of lost) await tx.update(shelves).set({ isLost: true }).where(named(tx, ref));
}

const named = (tx: TeamTx, ref: string): SQL | undefined => and(eq(shelves.teamId, tx.team.id), eq(shelves.ref, ref));

/** Those whose task has not been completed since. */
async function lostShelves(tx: TeamTx): Promise<{ ref: string; agent: string; taskId: number | null }[]> {
  return tx.db
    .select({ ref: shelves.ref, agent: shelves.agent, taskId: shelves.taskId })
    .from(shelves)
    .leftJoin(tasks, and(eq(tasks.teamId, shelves.teamId), eq(tasks.id, shelves.taskId)))
    .where(and(eq(shelves.teamId, tx.team.id), shelves.isLost, sql`${tasks.status} is distinct from 'completed'`))
    .orderBy(shelves.ref);
}

/**
 * Gives lost work that had no task a failed one. The lead, or a person, must then retry, complete or delete it, as with
 * any other. A subagent's work is part of its parent's, who has been told.
 */
export async function putLostWorkOnBoard(tx: TeamTx, lead: AgentRow): Promise<void> {
  for (const { ref, agent: name, taskId } of await lostShelves(tx)) {
    const author = await getAgent(tx, name);
    if (taskId !== null || roleOf(author).worksForParent) continue;
    const subject = `Finish the work of ${name}`;
    const description = clip((await readBriefs(tx, author)).join('\n\n'), LIMITS.textChars);
    const task = await createTask(tx, { subject, description, agentType: await usualTypeOf(tx) });
    const result = `Its changes are at ${ref}, and have not landed. It ${author.status}: ${author.error}`;
    await closeTask(tx, task, 'failed', result, { owner: name, creator: lead.name, dispatched: true });
    await tx.update(shelves).set({ taskId: task.id }).where(named(tx, ref));
  }
}

/** What a team that completes has to own up to. */
export async function describeLostWork(tx: TeamTx): Promise<string | null> {
  const lost = (await lostShelves(tx)).map(({ agent, ref }) => `${agent} (${ref})`);
  return lost.length === 0 ? null : `A failure kept the changes of ${listSome(lost)} from landing.`;
}
