// An event as the OpenAPI document has it: one form for each type.
import { z } from 'zod';
import { Time } from '../basics/fields.ts';
import { EVENT_DATA, type EventType } from './events.ts';

const MEANINGS: Record<EventType, string> = {
  'team.created': 'The team was made.',
  'team.updated': 'The team has changed, as in its settings.',
  'team.status': "The team's status or its reason has changed.",
  'team.published': 'Its head was put on the branch in the repository and pushed, or that failed.',
  'team.pull_request':
    'Its pull request opened, its state or its failing checks changed, or trouble with the forge began or ended.',
  'team.verified': '`verify` has run on the branch itself.',
  'team.base_checked': 'The checks have run on the commit that the team started from.',
  'team.warning': 'The team has to do without something.',
  'agent.created': 'A member has joined.',
  'agent.status': "An agent's status, or what it waits for, has changed.",
  'agent.turn': 'A model has replied.',
  'agent.spent': 'A model call that gave no turn has cost something, such as a compaction or a discarded reply.',
  'agent.compacted': "An agent's conversation was replaced with a summary.",
  'agent.cleared': 'An agent has forgotten its conversation.',
  'tool.started': 'A tool call has begun.',
  'tool.finished': 'A tool call has its result.',
  'task.created': 'A task was added.',
  'task.updated': 'A task has changed.',
  'message.sent': 'Mail was sent.',
  'message.delivered': 'Its recipient has got it.',
  'approval.requested': 'An agent waits for an answer.',
  'approval.answered': 'An approval was granted or refused.',
  'approval.withdrawn': 'An approval no longer needs an answer.',
  'merge.updated': 'A merge was queued, or has changed.',
  'run.queued': 'A command waits for a core.',
  'run.started': '`setup` or `verify` has begun.',
  'run.progress': '`setup` or `verify` is still under way.',
  'run.finished': '`setup` or `verify` has ended.',
  'work.shelved': 'Work that did not land was kept under a ref.',
  'schedule.created': 'A schedule was made.',
  'schedule.updated': 'A schedule was changed.',
  'schedule.fired': 'A schedule has sent its mail.',
  'schedule.skipped': 'A schedule was due, and sent nothing.',
  'schedule.ended': 'A schedule will not fire again.',
  'workflow.started': "A workflow's script has begun.",
  'workflow.phase': 'A workflow has entered a phase.',
  'workflow.log': 'A workflow has logged a line.',
  'findings.reported': 'An agent has reported what its review found.',
};

const seq = z.int().describe("Its place in the team's log: 1, 2, 3, with no gap or repeat.");
const at = Time.describe('When it happened.');
const team = z.string().describe("The team's name.");
const agent = z.string().optional().describe('The member that it is about, if any.');

export const TeamEvent = z
  .union(
    Object.entries(MEANINGS).map(([type, meaning]) => {
      const data: z.ZodType = EVENT_DATA[type as EventType];
      const isNamed = data.meta()?.id !== undefined;
      return z.object({
        seq,
        type: z.literal(type).describe(meaning),
        at,
        team,
        agent,
        data: isNamed ? data : data.describe('The particulars.'),
      });
    }),
  )
  .meta({ id: 'Event' });
