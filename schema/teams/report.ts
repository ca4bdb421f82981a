import { z } from 'zod';
import { Agent } from '../agents/agent.ts';
import { namedObject } from '../basics/fields.ts';
import { Check } from './check.ts';
import { Finding } from './finding.ts';
import { Diff, Merge, Shelf } from './merge.ts';
import { TimeSpent } from './run.ts';
import { Task } from './task.ts';
import { Team } from './team.ts';

export const Report = namedObject('Report', {
  team: Team,
  verification: z
    .object({
      command: z.string().describe("The team's `verify`."),
      passed: z.boolean().nullable().describe('Null if it has not run on the head.'),
      output: z.string().describe('What it printed.'),
      check: Check.pick({ id: true, outcome: true, reason: true, failures: true })
        .nullable()
        .describe('The run that this is from.'),
    })
    .nullable()
    .describe('How `verify` went on the branch. Null if the team has none.'),
  landed: z.array(Merge).describe('The merges that landed.'),
  rejected: z.array(Merge).describe('The merges that conflicted or failed.'),
  files: Diff.shape.files,
  tasks: z
    .array(Task.pick({ id: true, subject: true, status: true, owner: true, result: true, reverted: true }))
    .describe('The tasks that are not deleted.'),
  agents: z
    .array(Agent.pick({ name: true, type: true, status: true, error: true, turns: true, costUsd: true }))
    .describe('The agents, with what each has cost.'),
  findings: z.array(Finding).describe('What reviews have found.'),
  shelved: z.array(Shelf).describe('Work that did not land, and the refs that keep it.'),
  needsAttention: z.array(z.string()).describe('What waits for a person.'),
  time: TimeSpent.nullable().describe('Where the time went. Null if nothing has been timed.'),
  markdown: z.string().describe('The report as the description of a pull request.'),
});
export type Report = z.infer<typeof Report>;
