import { isWorkflow } from '../../schema/agents/workflow.ts';
import { concludeTurn } from '../../store/agents/conclude.ts';
import { owesFileWork } from '../../store/agents/files.ts';
import { enqueue } from '../../store/agents/transitions.ts';
import { isHalted } from '../../store/teams/halt.ts';
import { runNextCalls } from '../drivers/native/calls.ts';
import { compact } from '../drivers/native/compaction.ts';
import { takeStep } from '../drivers/native/step.ts';
import { advanceWorkflow } from '../drivers/workflow.ts';
import { runDueHooks } from '../hooks/run.ts';
import type { AgentRun } from '../run/agent-run.ts';
import { findPublicValues } from '../secrets/public-values.ts';
import { syncFiles } from '../worktrees/sync.ts';

/**
 * Runs an agent until it parks, rests or must give way. Each pass does one thing and commits it, and what to do is
 * read off what was committed. Recovering from a crash is therefore just running this again.
 */
export async function runAgent(run: AgentRun, mustGiveWay: () => boolean): Promise<void> {
  while (run.holdsLease) {
    run.signal.throwIfAborted();
    if (isHalted(run.team) || mustGiveWay()) return run.commit(({ tx, agent }) => enqueue(tx, agent));
    const publicValues = await findPublicValues(run.team, run.objects, run.signal);
    if (publicValues) await run.commit(({ tx }) => tx.updateTeam({ publicValues }));
    await syncFiles(run);

    const calls = run.conversation.pendingCalls();
    const [occasion] = run.agent.hookState.due ?? [];
    if (isWorkflow(run.agent)) await advanceWorkflow(run);
    else if (occasion) await runDueHooks(run, occasion);
    else if (calls.length > 0) await runNextCalls(run, calls);
    else if (run.agent.compaction) await compact(run, run.agent.compaction);
    else if (run.agent.concluding || run.agent.shutdownAgreed) await endTurn(run);
    else await takeStep(run);
  }
}

function endTurn(run: AgentRun): Promise<void> {
  return run.commit(({ tx, agent }) => (owesFileWork(agent) ? undefined : concludeTurn(tx, agent)));
}
