import { concludeTurn } from '../../store/agents/conclude.ts';
import { enqueue } from '../../store/agents/transitions.ts';
import { owesFileWork } from '../../store/files/checkpoints.ts';
import { isHalted } from '../../store/teams/halt.ts';
import { recordPublicValues } from '../../store/teams/source-update.ts';
import type { Driver } from '../drivers/driver.ts';
import type { AgentRun } from '../run/agent-run.ts';
import { nextPhase } from '../run/next-phase.ts';
import { findPublicValues } from '../secrets/public-values.ts';
import type { AgentWorktree } from '../worktrees/agent-worktree.ts';
import { mergeSubagent, refreshFiles } from '../worktrees/sync.ts';

/**
 * Runs an agent until it parks, rests or must give way. Each pass does one thing and commits it, and what to do is
 * read off what was committed. Recovering from a crash is therefore just running this again.
 */
export async function runAgent(
  run: AgentRun,
  files: AgentWorktree,
  driver: Driver,
  mustGiveWay: () => boolean,
): Promise<void> {
  while (run.holdsLease) {
    run.signal.throwIfAborted();
    if (isHalted(run.team) || mustGiveWay()) return run.commit(({ tx, agent }) => enqueue(tx, agent));
    const publicValues = await findPublicValues(run.team, files.objects, run.signal);
    if (publicValues) await run.commit(({ tx }) => recordPublicValues(tx, publicValues));
    if (run.agent.pinned) await files.saveBackgroundWork();

    const phase = nextPhase(run.agent, driver.hasOpenCalls());
    if (phase === 'merge-subagent') await mergeSubagent(run, files);
    else if (phase === 'refresh-files') await refreshFiles(run, files);
    else if (phase === 'end-turn') await endTurn(run);
    else await driver.advance(phase);
  }
}

function endTurn(run: AgentRun): Promise<void> {
  return run.commit(({ tx, agent }) => (owesFileWork(agent) ? undefined : concludeTurn(tx, agent)));
}
