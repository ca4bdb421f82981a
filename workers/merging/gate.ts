// Decides whether a commit may become the head. docs/checks.md has the rules as a table.
import type { CheckResult } from '../../schema/check.ts';
import type { Snapshot } from '../../schema/files.ts';
import { checkOfHead } from '../../store/checks/verdict.ts';
import type { MergeContext } from './context.ts';
import { runChecks } from './run-checks.ts';

export interface Ruling {
  /** `blocked` blames no one: the checks cannot run without the change either. */
  status: 'landed' | 'failed' | 'blocked';
  /** Of the candidate. There is none when the team checks only at its end. */
  check?: CheckResult;
  headCheck?: CheckResult;
}

export async function gate(context: MergeContext, candidate: Snapshot): Promise<Ruling> {
  const { team, isLastWork } = context;
  if (team.settings.verify === null || team.settings.verifyOn === 'end') return { status: 'landed' };

  // A head that has turned red passed in the warm worktree, so a pass there would prove nothing about the mend.
  const fresh = isLastWork || (team.wasGreen && checkOfHead(team)?.outcome === 'failed');
  const check = await runChecks(context, candidate, fresh);
  if (check.outcome !== 'could_not_run') return ruleOn(context, check);

  const headCheck = await checkHead(context);
  if (headCheck.outcome === 'could_not_run') return { status: 'blocked', check, headCheck };
  // A registry may have come back between the two runs.
  return ruleOn(context, check.step === 'setup' ? await runChecks(context, candidate, true) : check, headCheck);
}

/** A green branch never turns red. One that has never been green may take changes until `verify` first passes. */
async function ruleOn(context: MergeContext, check: CheckResult, known?: CheckResult): Promise<Ruling> {
  const { team } = context;
  const mayLandRed = check.outcome === 'failed' && !team.wasGreen && team.settings.onRedBase === 'land';
  if (!mayLandRed) return { status: check.outcome === 'passed' ? 'landed' : 'failed', check, headCheck: known };
  if (!known && checkOfHead(team)?.outcome === 'failed') return { status: 'landed', check };
  const headCheck = known ?? (await checkHead(context));
  return { status: headCheck.outcome === 'failed' ? 'landed' : 'failed', check, headCheck };
}

/** Checks the head from nothing. */
export function checkHead(context: MergeContext): Promise<CheckResult> {
  return checkFromNothing(context, context.team.head);
}

/** The last check. If it cannot run although the base's can, the team's work is to blame, and not the machine. */
export async function checkFinalHead(context: MergeContext): Promise<CheckResult> {
  const { team, objects } = context;
  const check = await checkHead(context);
  if (check.outcome !== 'could_not_run' || team.head.commit === team.base) return check;
  const ofBase = await checkFromNothing(context, await objects.repo.snapshotOf(team.base));
  if (ofBase.outcome === 'could_not_run') return check;
  const again = check.step === 'setup' ? await checkHead(context) : check;
  return again.outcome === 'could_not_run' ? { ...again, outcome: 'failed' } : again;
}

async function checkFromNothing(context: MergeContext, snapshot: Snapshot): Promise<CheckResult> {
  const check = await runChecks(context, snapshot, true);
  if (check.outcome === 'passed') return check;
  // Nothing can run in a project that is yet to be made.
  if ((await context.objects.repo.git.run(['ls-tree', snapshot.tree])) === '')
    return { ...check, outcome: 'failed', reason: `the repository is empty, and ${check.reason}` };
  // Red opens the gate to unverified changes, so one flake must not be enough.
  return check.outcome === 'failed' && !context.team.wasGreen ? runChecks(context, snapshot, true) : check;
}
