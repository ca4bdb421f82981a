// Red CI becomes work, unless the base is to blame.
import { isDeepStrictEqual } from 'node:util';
import { ciWork, type RedCheck } from '../../prompts/forge.ts';
import { clip, listSome } from '../../schema/basics/text.ts';
import { changeForgeState } from '../../store/forges/ending.ts';
import { findFailures } from '../../workspace/process/failures.ts';
import type { CiCheck, PullRequest } from '../forges/forge.ts';
import { withoutInvisible } from '../issues/visible-text.ts';
import { type Base, mergeBase } from './branches.ts';
import { handOver } from './instructions.ts';
import { change, type Look } from './look.ts';

/** Failures go to the team together. But a check may wait for a person, or for a runner that never comes. */
const WAIT_FOR_OTHERS_MS = 15 * 60_000;
const MOST_LOGS = 5;
const MOST_CHECKS = 50;

const keyOf = ({ id }: CiCheck): string => `check ${id}`;
const nameOf = ({ name }: CiCheck): string => clip(withoutInvisible(name), 200);

export async function takeRedChecks(look: Look, pull: PullRequest, base: Base): Promise<void> {
  const { commit } = look.team.head;
  const checks = await look.forge.checks(commit);
  await handOverRed(look, pull, base, checks);
  // Only now, so that no person is called to a failure that the team has taken on.
  const names = checks.filter(({ state }) => state === 'failed').map(nameOf);
  const redChecks = names.length > 0 ? { commit, names: names.slice(0, MOST_CHECKS) } : undefined;
  if (!isDeepStrictEqual(redChecks, look.team.forge?.redChecks))
    await change(look, async (tx) => changeForgeState(tx, { redChecks }));
}

async function handOverRed(look: Look, pull: PullRequest, base: Base, checks: CiCheck[]): Promise<void> {
  const { forge, handled } = look;
  const red = checks.filter((check) => check.state === 'failed' && !handled.has(keyOf(check)));
  const isRecent = red.every(({ updatedAt }) => Date.now() - updatedAt.getTime() < WAIT_FOR_OTHERS_MS);
  if (red.length === 0 || (isRecent && checks.some(({ state }) => state === 'pending'))) return;

  const onTip = await forge.checks(base.tip);
  const onFork = base.fork === base.tip ? onTip : await forge.checks(base.fork);
  const [own, inherited] = [[] as CiCheck[], [] as CiCheck[]];
  for (const check of red) {
    const [tip, fork] = [onTip, onFork].map((others) => stateOf(check, others));
    if (tip !== 'failed' && fork !== 'failed') own.push(check);
    else if (tip === 'passed') inherited.push(check);
  }
  // The base has mended what the branch inherited from it.
  if (inherited.length > 0 && (await mergeBase(look, pull, base))) return;
  if (own.length === 0) return;

  const failures: RedCheck[] = [];
  for (const [place, check] of own.slice(0, MOST_CHECKS).entries())
    failures.push(await describe(look, check, place < MOST_LOGS));
  await handOver(look, {
    keys: own.map(keyOf),
    kind: 'checks',
    url: null,
    subject: clip(
      `Fix CI: ${listSome(
        failures.map(({ name }) => name),
        3,
      )}`,
      200,
    ),
    text: ciWork(pull.number, failures),
    wantsReply: true,
  });
}

/** Gitea ends the name of a job's status with what set it off, which differs between a branch and its base. */
const jobOf = ({ name }: CiCheck): string => name.replace(/ \((push|pull_request\w*)\)$/, '');

const stateOf = (check: CiCheck, others: CiCheck[]): CiCheck['state'] | undefined =>
  others.find((other) => jobOf(other) === jobOf(check))?.state;

async function describe({ forge }: Look, check: CiCheck, withLog: boolean): Promise<RedCheck> {
  const log = withLog ? await forge.logOf(check) : null;
  // Actions begin each line with its time, where a failure's sign is looked for.
  const failures = log && findFailures(withoutInvisible(log).replace(/^\d{4}-[\d-]+T[\d:.]+Z /gm, '')).text;
  const details = [clip(withoutInvisible(check.summary), 2_000), failures ?? 'The forge gives no log of it.'];
  return { name: nameOf(check), details: details.filter(Boolean).join('\n') };
}
