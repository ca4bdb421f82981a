import { clip, firstLine } from '../../schema/basics/text.ts';
import type { CheckOutcome, CheckResult } from '../../schema/teams/check.ts';
import type { Snapshot } from '../../schema/teams/files.ts';
import { type CommandEnd, describeEnd, succeeded } from '../../workspace/process/command.ts';
import { findFailures } from '../../workspace/process/failures.ts';
import { isNetworkNote } from '../../workspace/sandbox/network-note.ts';
import { describeRefusal } from '../worktrees/refused-hosts.ts';
import { runTeamCommand } from '../worktrees/team-command.ts';
import { type Start, scratchKey, worktreeForCheck } from './check-worktree.ts';
import type { MergeContext } from './context.ts';

/** The shell's codes for a command that cannot be executed or found, and for one that the system killed. */
const NEVER_ANSWERED = [126, 127, 128 + 9];

/** How the sandbox, the disk, the shell and the usual runners say that they did not get as far as the tests. */
const DID_NOT_START = [
  /^bwrap: |no space left on device/im,
  /^bash: -c: line \d+: (syntax error|unexpected EOF)|^(\/\S+\/)?sh: 0: (cannot|Can't) open/m,
  /Missing script:|Could not read package\.json|ERR_PNPM_NO_(SCRIPT|IMPORTER_MANIFEST)|Command ".*" not found/,
  /Couldn't find a (package\.json|script named)|requireStack: \[\]/,
  /No rule to make target '[^']*'\. +Stop|no makefile found|\] Error 12[67]$/m,
  /python[\d.]*: (No module named|can't open file)/,
  /could not find `Cargo\.toml`|^error: no such command|does not contain main module|go\.mod file not found/m,
];

/** Runs `setup`, as far as it has to be, and `verify` on a commit. */
export async function runChecks(context: MergeContext, snapshot: Snapshot, start: Start): Promise<CheckResult> {
  const { worker, team, signal } = context;
  const key = scratchKey(team.id);
  const { worktree, setup } = await worktreeForCheck(context, snapshot, start);
  const step = succeeded(setup.end) ? 'verify' : 'setup';
  const {
    end,
    output,
    refused = [],
  } = step === 'setup' ? setup : await runTeamCommand(worker.runs, { worktree, team }, 'verify', signal);
  worker.worktrees.assertIntact(key);

  const command = team.settings[step] ?? '';
  const { headline, text: failures } = succeeded(end) ? { headline: '', text: '' } : findFailures(output);
  const outcome = step === 'setup' ? 'could_not_run' : outcomeOf(end, failures);
  // What broke off halfway must not decide the next run.
  if (outcome === 'could_not_run') await worker.worktrees.discard(key);
  const subject = `${outcome === 'could_not_run' ? `the ${step} command ` : ''}"${firstLine(command, 80)}"`;
  const refusal = !succeeded(end) && refused.length > 0 ? `, and the sandbox ${describeRefusal(team, refused)}` : '';
  const saysWhy = headline !== '' && end.kind === 'exit' && !(refusal && isNetworkNote(headline));
  return {
    commit: snapshot.commit,
    outcome,
    step,
    command,
    fresh: setup.isExact,
    reason: `${subject} ${howItEnded(end)}${refusal}${saysWhy ? `: ${clip(headline, 200)}` : ''}`,
    failures,
    output: [step === 'verify' && setup.remark, output, !succeeded(end) && `[${step}: ${describeEnd(end)}]`]
      .filter(Boolean)
      .join('\n'),
  };
}

function outcomeOf(end: CommandEnd, failures: string): CheckOutcome {
  if (succeeded(end)) return 'passed';
  if (end.kind === 'signal') return end.signal === 'SIGKILL' ? 'could_not_run' : 'failed';
  const saidNo =
    end.kind === 'exit' && !NEVER_ANSWERED.includes(end.code) && !DID_NOT_START.some((sign) => sign.test(failures));
  return saidNo ? 'failed' : 'could_not_run';
}

function howItEnded(end: CommandEnd): string {
  if (end.kind === 'exit') return end.code === 0 ? 'passed' : `exited with ${end.code}`;
  if (end.kind === 'timeout') return `timed out after ${end.afterMs / 1_000} s (verifyTimeoutMs)`;
  return `did not finish (${firstLine(describeEnd(end), 200)})`;
}
