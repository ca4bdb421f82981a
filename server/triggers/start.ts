// Gives the issues that wait their teams, as far as the trigger's bounds allow.
import { randomBytes } from 'node:crypto';
import { describeError, MusterError } from '../../schema/basics/errors.ts';
import type { LabellingRow } from '../../schema/tables/index.ts';
import type { Ticket } from '../../schema/teams/pull-request.ts';
import {
  changeLabelling,
  isIssueTaken,
  Overtaken,
  useLabelling,
  waitingLabellings,
} from '../../store/forges/labellings.ts';
import { countSpending, fits } from '../../store/forges/trigger-limits.ts';
import { showStatus } from '../issues/status-comment.ts';
import { provisionTeam } from '../repos/provision.ts';
import type { TriggerLook } from './collect.ts';

/** Leaves room in a team's name for the number, and for a suffix. */
const STEM_CHARS = 40;

const WAITS = {
  place: '**This waits its turn with Muster,** which is at work on other issues.',
  budget: "**This waits for Muster's daily budget,** and starts when that has room for it.",
  error:
    '**Muster could not start on this,** and keeps trying. Whoever runs it can see why with `muster trigger list`.',
};

/** Returns why a team could not be made. */
export async function startTeams(look: TriggerLook): Promise<string | null> {
  const { services, trigger } = look;
  const { db } = services.store;
  let problem: string | null = null;
  let room = await countSpending(db, trigger.id);
  for (const labelling of await waitingLabellings(db, trigger.id)) {
    const { issue, ticket, said } = labelling;
    if (!room || !ticket) break;
    if (await isIssueTaken(db, labelling)) {
      await changeLabelling(db, labelling, { ticket: null });
      continue;
    }
    let wait = !room.hasPlace ? WAITS.place : fits(trigger.team.maxBudgetUsd, room) ? null : WAITS.budget;
    // What keeps one team from being made keeps the next too.
    if (wait === null && problem === null) {
      problem = await startTeam(look, labelling, ticket);
      room = await countSpending(db, trigger.id);
    }
    wait ??= problem && WAITS.error;
    if (!wait || wait === said) continue;
    await showStatus(look, issue, { text: wait, facts: wait });
    await changeLabelling(db, labelling, { said: wait });
  }
  return problem;
}

async function startTeam(
  { services, trigger, grant }: TriggerLook,
  labelling: LabellingRow,
  ticket: Ticket,
): Promise<string | null> {
  const plain = `${trigger.team.name?.slice(0, STEM_CHARS) ?? 'issue'}-${ticket.number}`;
  const make = (name: string): Promise<unknown> =>
    provisionTeam(services, { ...trigger.team, name }, null, {
      grant,
      trigger: { id: trigger.id, ticket },
      alongside: (tx) => useLabelling(tx, labelling),
    });
  try {
    // Another repository has the same numbers, and an earlier try has left its branch.
    await make(plain).catch((error: unknown) => {
      if (!(error instanceof MusterError && error.code === 'name_taken')) throw error;
      return make(`${plain}-${randomBytes(2).toString('hex')}`);
    });
    return null;
  } catch (error) {
    return error instanceof Overtaken
      ? null
      : `No team could be made for issue ${ticket.number}: ${describeError(error)}`;
  }
}
