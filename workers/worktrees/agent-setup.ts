// Runs `setup` in an agent's worktree.
import type { Notice } from '../../schema/agents/notice.ts';
import { checkSettingsOf } from '../../store/checks/verdict.ts';
import { describeEnd, succeeded } from '../../workspace/process/command.ts';
import { findFailures } from '../../workspace/process/failures.ts';
import type { Worktree } from '../../workspace/worktree/worktree.ts';
import type { AgentRun } from '../run/agent-run.ts';
import { runTeamCommand } from './team-command.ts';

/** The worktrees in which it failed, each with how things stood then. */
const failedAt = new WeakMap<Worktree, string>();

/** Changes when the checks have run since, or have new settings: a sign that what kept `setup` from working is over. */
function circumstancesOf({ team, agent }: AgentRun): string {
  const check = team.verdict?.check;
  return JSON.stringify([
    check?.outcome !== 'could_not_run' && check?.id,
    agent.strikes.landings,
    checkSettingsOf(team),
  ]);
}

/** Not beside a background command, whose files would be taken for the work of `setup`. */
export const isSetupWorthRetrying = (run: AgentRun, worktree: Worktree): boolean =>
  failedAt.has(worktree) && !run.agent.pinned && failedAt.get(worktree) !== circumstancesOf(run);

/** The worktree must be at the agent's checkpoint. Returns what the agent is to be told. */
export async function runSetup(run: AgentRun, worktree: Worktree): Promise<Notice[]> {
  const { agent, team, signal } = run;
  failedAt.delete(worktree);
  if (team.settings.setup === null || agent.readOnly) return [];
  const { end, output } = await runTeamCommand(worktree, team, 'setup', signal);
  // What `setup` does is not the agent's change.
  await worktree.ignoreUntracked();
  await worktree.moveTo(agent.checkpoint);
  if (succeeded(end)) return [];
  failedAt.set(worktree, circumstancesOf(run));
  return [{ kind: 'setup-failed', output: `${findFailures(output).text}\n[setup: ${describeEnd(end)}]`.trim() }];
}
