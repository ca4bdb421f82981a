import { roleOf } from '../../../schema/agents/roles.ts';
import { readSessionFiles } from '../../../store/acp/session-files.ts';
import { warn } from '../../../store/teams/warnings.ts';
import { withAnySignal } from '../../../workspace/async/any-signal.ts';
import type { Worktree } from '../../../workspace/worktree/worktree.ts';
import { AgentProcess, type Launch } from '../../acp/agent-process.ts';
import { type LiveAgent, newPromptState } from '../../acp/live-agent.ts';
import { keysOf, writeAgentSettings } from '../../acp/program.ts';
import { openSession, type Wishes } from '../../acp/session.ts';
import { SessionFiles, textOfPieces } from '../../acp/session-files.ts';
import type { ToolAccess } from '../../acp/tool-endpoint.ts';
import { variablesFor } from '../../secrets/secrets.ts';
import type { AcpAgent } from './acp-agent.ts';
import { declaredTools } from './team-calls.ts';

/** Starts the agent among its files, with its conversation if it can take that up again. Throws a `Trouble`. */
export async function startAgent(acp: AcpAgent): Promise<LiveAgent> {
  const { run, files, program, session: row, worker } = acp;
  const worktree = await files.open();
  const declared = await declaredTools(acp);
  const pieces = await readSessionFiles(run.db, run.agent);
  let process: AgentProcess | undefined;
  const tools = await worker.acpTools.admit({
    tools: declared,
    call: (name, input) => new Promise((answer) => process?.events.add({ kind: 'tool', name, input, answer })),
  });
  try {
    const home = worktree.reach(worktree.folders.home);
    const keys = [...Object.values(keysOf(program)), tools.token];
    await writeAgentSettings(program, home);
    const sessionFiles = await SessionFiles.restore({ home, globs: program.sessionFiles, keys }, pieces);
    const started = await AgentProcess.start(program, launchIn(acp, worktree, tools));
    process = started;
    void started.exited.then(tools.revoke);
    const wishes = wishesOf(acp, worktree.commandRoot, tools);
    const session = await withAnySignal([run.signal, worker.draining], (signal) =>
      openSession({ agent: started, program, signal }, wishes),
    );
    const { leads, livesOn } = roleOf(run.agent);
    const warnings = [...session.warnings];
    if (livesOn && !session.hasTools)
      warnings.push(
        `It takes no MCP server over HTTP, so it cannot send mail or ${leads ? 'delegate' : 'claim tasks'}.`,
      );
    for (const message of warnings) await run.commit(({ tx }) => warn(tx, program.type, message));
    const counted = session.isResumed ? (program.quirks.usdIn?.(textOfPieces(pieces)) ?? row.reportedUsd) : 0;
    const usd = { reported: null, counted };
    return { process: started, session, worktree, sessionFiles, tools, usd, prompt: newPromptState(0) };
  } catch (error) {
    tools.revoke();
    await process?.kill();
    throw error;
  }
}

/** Its process ends with the worktree at the latest. */
function launchIn({ run: { team }, program }: AcpAgent, worktree: Worktree, tools: ToolAccess): Launch {
  const { readOnly, allowedHosts } = worktree.rights;
  const rights = { readOnly, allowedHosts: [...allowedHosts, ...program.allowedHosts, tools.host] };
  const env = { ...variablesFor(team, 'command'), ...program.env };
  return (command, options) =>
    withAnySignal([options.signal, worktree.closed], (signal) =>
      worktree.programs.run(command, { ...options, signal, env, rights }),
    );
}

function wishesOf(
  { run: { agent, team }, program, session: { saved, crashes } }: AcpAgent,
  cwd: string,
  tools: ToolAccess,
): Wishes {
  // The saved conversation may be what makes it crash.
  const mayResume = saved !== null && crashes < 2 && (program.resumesElsewhere || saved.cwd === cwd);
  // An agent that has not said which model it has goes by its type, or by what it is priced as.
  const own = agent.model === (program.pricedAs ?? agent.type) ? null : agent.model;
  const name = own ?? team.settings.model;
  // The team's model is chosen for its lead above all, and may be another vendor's.
  const isRequired = own !== null || roleOf(agent).leads;
  return { cwd, tools, resume: mayResume ? saved.id : null, model: name === null ? null : { name, isRequired } };
}
