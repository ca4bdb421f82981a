import { loadSession } from '../../../store/acp/sessions.ts';
import { failAgent } from '../../../store/agents/end.ts';
import type { AcpProgram } from '../../acp/program.ts';
import { loadConversation } from '../../conversation/storage.ts';
import { runDueHooks } from '../../hooks/run.ts';
import type { Driver, StartDriver } from '../driver.ts';
import type { AcpAgent } from './acp-agent.ts';
import { accessOfCall } from './consent.ts';
import { preambleOf } from './preamble.ts';
import { takeStep } from './step.ts';
import { runDeferredCalls } from './team-calls.ts';

/** Another vendor's agent, spoken to over the Agent Client Protocol. One step is one prompt, to its end. */
export const startAcpDriver: StartDriver = async ({ run, files, permissions }, worker) => {
  const program = worker.acpPrograms.find(({ type }) => type.toLowerCase() === run.agent.type.toLowerCase());
  if (!program || program.unset.length > 0) {
    const message = problemOf(run.agent.type, program);
    const fail: Driver['advance'] = () =>
      run.commit(({ tx, agent }) => failAgent(tx, agent, { code: 'model', message }));
    return { hasOpenCalls: () => false, advance: fail };
  }
  const conversation = await loadConversation(run, () => preambleOf(run.agent, program));
  const session = await run.commit(({ tx, agent }) => loadSession(tx, agent));
  const acp: AcpAgent = {
    ...{ run, files, permissions, program, session, conversation, worker },
    mcp: { run, permissions, connections: worker.mcp },
    hooks: {
      ...{ run, files, conversation, commands: worker.commands },
      matchesRule: (rule, tool, input) =>
        permissions.matchesRule(rule, { tool, input, access: accessOfCall(tool, input) }),
    },
  };
  return {
    hasOpenCalls: () => !session.isPrompted && session.deferred.length > 0,
    advance(phase) {
      if (phase === 'run-hooks') return runDueHooks(acp.hooks);
      return phase === 'run-calls' ? runDeferredCalls(acp) : takeStep(acp);
    },
  };
};

function problemOf(type: string, program: AcpProgram | undefined): string {
  return program
    ? `The entry for ${type} in MUSTER_ACP_AGENTS needs variables that this worker lacks: ${program.unset.join(', ')}.`
    : `This worker has no agent ${type}. Give every process the same MUSTER_ACP_AGENTS, and every worker the program.`;
}
