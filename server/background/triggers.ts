import { describeError } from '../../schema/basics/errors.ts';
import { clip, withoutCredentials } from '../../schema/basics/text.ts';
import { triggers } from '../../schema/tables/index.ts';
import { takeTurn } from '../../store/forges/polling.ts';
import { dueTriggerIds, findTrigger, recordTriggerError } from '../../store/forges/triggers.ts';
import { standingGrant } from '../../store/tokens.ts';
import { repeat } from '../../store/upkeep/repeat.ts';
import { withAnySignal } from '../../workspace/async/any-signal.ts';
import { assertWithinLimits } from '../access/limits.ts';
import { Writers } from '../issues/writers.ts';
import type { Services } from '../services.ts';
import { collectIssues } from '../triggers/collect.ts';
import { startTeams } from '../triggers/start.ts';
import { tickOf } from './forge-watcher.ts';
import { KeyedJobs } from './keyed-jobs.ts';

export async function runTriggers(services: Services, leaseMs: number): Promise<void> {
  const { store, forges, closing } = services;
  const look = (id: number): Promise<void> =>
    takeTurn(store, { table: triggers, id, leaseMs, pollMs: forges.pollMs }, ({ lost }) =>
      withAnySignal([lost, closing], (signal) => takeLook(services, id, signal)),
    );
  const looks = new KeyedJobs('a trigger', look, closing, store.log);
  const poll = async (): Promise<void> => {
    for (const id of await dueTriggerIds(store.db)) looks.begin(id);
  };
  await repeat({ name: 'looking for due triggers', everyMs: tickOf(services), work: poll }, closing, store.log);
  await looks.finished();
}

async function takeLook(services: Services, id: number, signal: AbortSignal): Promise<void> {
  const { store, forges } = services;
  const trigger = await findTrigger(store.db, id);
  if (!trigger) return;
  let problem: string | null;
  try {
    const grant = await standingGrant(store.db, trigger);
    // It would otherwise go on commenting on issues with the server's account.
    if (grant) assertWithinLimits(grant.limits, { pullRequest: true });
    const forge = forges.open(trigger.repository, signal);
    const look = { services, forge, trigger, grant, writers: await Writers.of(forge, forges.bots) };
    await collectIssues(look);
    problem = await startTeams(look);
  } catch (error) {
    problem = describeError(error);
  }
  if (signal.aborted) return;
  const reason = problem && clip(withoutCredentials(problem), 2_000);
  if (reason && !trigger.lastError)
    store.log.warn({ trigger: id, reason }, 'a trigger failed, and will be tried again');
  await recordTriggerError(store.db, trigger, reason);
}
