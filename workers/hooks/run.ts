import { Readable } from 'node:stream';
import { HOOK_LIMITS, type Hook, type Occasion } from '../../schema/project/hook.ts';
import { parseToolRule } from '../../schema/project/tool-rule.ts';
import { hooksFor } from '../../store/hooks/occasions.ts';
import { settleDue } from '../../store/hooks/outcomes.ts';
import type { Checkpoint, Worktree } from '../../workspace/worktree/worktree.ts';
import { toolOfAgent } from '../drivers/native/agent-tools.ts';
import { matchesRule } from '../permissions/authorize.ts';
import type { AgentRun, Commit } from '../run/agent-run.ts';
import { maskFor } from '../secrets/secrets.ts';
import { variablesFor } from '../secrets/variables.ts';
import { openWorktree, recordAndTell, takeCheckpoint } from '../worktrees/agent-worktree.ts';
import { type Answer, type HookRun, readAnswer } from './answer.ts';
import { hookInput, withRelativePaths } from './input.ts';

/** Runs the hooks of the first occasion that a transaction has left due. */
export function runDueHooks(run: AgentRun, occasion: Occasion): Promise<void> {
  return runHooks(run, occasion, ({ tx, agent }, answer) => settleDue(tx, agent, occasion, answer));
}

/** Runs an occasion's hooks side by side. `record` commits with the checkpoint of whatever they changed. */
export async function runHooks<T>(
  run: AgentRun,
  occasion: Occasion,
  record: (commit: Commit, answer: Answer) => Promise<T>,
): Promise<T> {
  const hooks = await chooseHooks(run, occasion);
  const mask = (text: string): string => maskFor(run.team, text);
  if (hooks.length === 0) return run.commit((commit) => record(commit, readAnswer([], mask)));

  const worktree = await openWorktree(run);
  const input = await hookInput(run, worktree, occasion);
  const checkpointAfter = guardFiles(run, worktree);
  const runs = await Promise.all(hooks.map((hook) => runHook(run, worktree, hook, input)));
  run.signal.throwIfAborted();
  const checkpoint = await checkpointAfter();

  const answer = readAnswer(runs, mask);
  answer.verdict.updatedInput &&= withRelativePaths(answer.verdict.updatedInput, worktree.root);
  return run.commit((commit) => {
    if (checkpoint) recordAndTell(commit, checkpoint);
    return record(commit, answer);
  });
}

/** A command that several entries name runs once. */
async function chooseHooks(run: AgentRun, { event, subject, fields }: Occasion): Promise<Hook[]> {
  const chosen = new Map<string, Hook>();
  for (const hook of hooksFor(run.team, event, subject)) {
    const rule = hook.condition === null ? null : parseToolRule(hook.condition);
    const tool = rule && (await toolOfAgent(run, subject ?? ''));
    if (rule && !(tool && (await matchesRule(run, rule, tool, fields.tool_input)))) continue;
    if (chosen.get(hook.command)?.onlyObserves !== false) chosen.set(hook.command, hook);
  }
  return [...chosen.values()];
}

/** Returns what to do once the hooks have run. A read-only agent's worktree is left unsettled, which undoes changes. */
function guardFiles(run: AgentRun, worktree: Worktree): () => Promise<Checkpoint | null> {
  const mayChange = !(worktree.rights.readOnly && run.life.sandbox);
  if (mayChange) worktree.isUnsettled = true;
  return async () => (mayChange && !run.agent.readOnly ? takeCheckpoint(run, worktree, true) : null);
}

async function runHook({ team, signal }: AgentRun, worktree: Worktree, hook: Hook, input: string): Promise<HookRun> {
  const printed = { stdout: '', stderr: '' };
  const into = (stream: keyof typeof printed) => (text: string) => {
    printed[stream] += text;
  };
  const end = await worktree.programs.run(hook.command, {
    env: { ...variablesFor(team, 'command'), CLAUDE_PROJECT_DIR: worktree.root },
    rights: worktree.rights,
    timeoutMs: hook.timeoutMs,
    signal,
    limits: { outputChars: HOOK_LIMITS.outputChars },
    onOutput: into('stdout'),
    dialogue: { input: Readable.from([input]), onErrorOutput: into('stderr') },
  });
  return { hook, end, ...printed };
}
