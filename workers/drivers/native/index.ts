import { firstPreamble } from '../../conversation/preamble.ts';
import { loadConversation } from '../../conversation/storage.ts';
import { runDueHooks } from '../../hooks/run.ts';
import type { DriverPhase } from '../../run/next-phase.ts';
import type { StartDriver } from '../driver.ts';
import { toolOfAgent } from './agent-tools.ts';
import { runNextCalls } from './calls.ts';
import { compact } from './compaction.ts';
import type { NativeAgent } from './native-agent.ts';
import { takeStep } from './step.ts';

/** Muster's own loop: ask the model, run its calls, and compact when the window fills. */
export const startNativeDriver: StartDriver = async ({ run, files, permissions }, worker) => {
  const { model: provider, conversations } = worker;
  const conversation =
    conversations.take(run.agent) ?? (await loadConversation(run, () => firstPreamble(run.db, run.agent, provider)));
  const native: NativeAgent = {
    run,
    files,
    permissions,
    conversation,
    provider,
    traffic: worker.traffic,
    commands: worker.commands,
    draining: worker.draining,
    bus: worker.store.bus,
    machine: worker,
    mcp: { run, permissions, connections: worker.mcp },
    hooks: {
      run,
      files,
      conversation,
      commands: worker.commands,
      async matchesRule(rule, name, input) {
        const tool = await toolOfAgent(native, name);
        return tool !== undefined && permissions.matchesRule(rule, { tool: tool.name, ...tool.parse(input) });
      },
    },
    begunCalls: new Set(),
    resumedCall: conversation.pendingCalls()[0]?.key,
  };
  const steps: Record<DriverPhase, () => Promise<void>> = {
    'run-hooks': () => runDueHooks(native.hooks),
    'run-calls': () => runNextCalls(native),
    compact: () => compact(native),
    'take-step': () => takeStep(native),
  };
  return {
    hasOpenCalls: () => conversation.pendingCalls().length > 0,
    advance: (phase) => steps[phase](),
    suspend: () => conversations.keep(run.agent, conversation),
  };
};
