import { listSome } from '../../schema/basics/text.ts';
import { EVERY_HOST } from '../../schema/project/host-rule.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import { DEFAULT_SETTINGS } from '../../schema/teams/team-settings.ts';
import type { CommandEnd } from '../../workspace/process/command.ts';
import { OutputCapture } from '../../workspace/process/output.ts';
import type { Rights } from '../../workspace/worktree/programs.ts';
import { withoutTraces } from '../../workspace/worktree/secret-traces.ts';
import type { Worktree } from '../../workspace/worktree/worktree.ts';
import type { TeamRuns } from '../commands/team-runs.ts';
import { maskFor, secretsOf, variablesFor } from '../secrets/secrets.ts';
import { describeRefusal } from './refused-hosts.ts';

/** All of the output is kept, unless it is longer than anyone would search. */
const KEPT = { chars: 3_000_000, lines: 3_000_000 };

export interface TeamCommandRun {
  end: CommandEnd;
  output: string;
  /** The last line of `output`, if files were taken back from `setup`. Their loss may show only later. */
  remark?: string;
  /** The hosts that the sandbox kept from it. */
  refused?: string[];
}

interface Place {
  worktree: Worktree;
  team: TeamRow;
  /** Whether another worktree waits for this run too. */
  alsoServes?(other: Worktree): boolean;
}

/** A person chooses their own `setup`, so of the worker's private network it gets only what the admin has allowed. */
function rightsOfSetup({ limits, settings }: TeamRow): Rights {
  if (!limits) return { readOnly: false, allowedHosts: [EVERY_HOST] };
  return { readOnly: false, allowedHosts: [...limits.allowedHosts, ...settings.allowedHosts], reachesPublic: true };
}

/** Runs the team's `setup` or `verify`. One that is not set passes. */
export async function runTeamCommand(
  runs: TeamRuns,
  { worktree, team, alsoServes }: Place,
  which: 'setup' | 'verify',
  signal: AbortSignal,
): Promise<TeamCommandRun> {
  const command = team.settings[which];
  if (command === null) return { end: { kind: 'exit', code: 0 }, output: '' };
  const { verifyTimeoutMs } = team.settings;
  // A short limit for the tests must not starve an install.
  const timeoutMs = which === 'verify' ? verifyTimeoutMs : Math.max(verifyTimeoutMs, DEFAULT_SETTINGS.verifyTimeoutMs);
  const capture = new OutputCapture(null, KEPT);
  const rights =
    which === 'setup' ? rightsOfSetup(team) : { readOnly: false, allowedHosts: team.settings.allowedHosts };
  worktree.expectChanges();
  const env = variablesFor(team, which === 'setup' ? 'setup' : 'command');
  const secrets = which === 'setup' ? [...secretsOf(team, [team.setupEnv]).values()].flat() : [];
  const serves = (other: Worktree): boolean => other === worktree || alsoServes?.(other) === true;
  const refused: string[] = [];
  const onRefused = (to: string): void => void refused.push(maskFor(team, to));
  const notice = (): string => (refused.length > 0 ? `[The sandbox ${describeRefusal(team, refused)}.]` : '');
  const { result: end, takenBack } = await withoutTraces(worktree.reach(worktree.dir), secrets, () =>
    runs.run({ team, kind: which, command, output: capture, notice, signal, serves }, (onStart) =>
      worktree.programs.shell(command, { env, rights, timeoutMs, signal, onStart, onRefused, output: capture }),
    ),
  );
  signal.throwIfAborted();
  const output = maskFor(team, capture.text());
  if (takenBack.length === 0) return { end, output, refused };
  const remark = maskFor(
    team,
    `[setup wrote a secret of setupEnv to these files, so they were taken back: ${listSome(takenBack, 50)}]`,
  );
  return { end, output: `${output}\n${remark}`.trimStart(), remark, refused };
}
