import { cleanText, mapStrings } from '../../../schema/basics/text.ts';
import type { AcpSessionRow, TeamRow } from '../../../schema/tables/index.ts';
import { type AcpProgram, keysOf } from '../../acp/program.ts';
import type { Conversation } from '../../conversation/conversation.ts';
import type { HookContext } from '../../hooks/run.ts';
import type { McpContext } from '../../mcp/tools.ts';
import { maskFor } from '../../secrets/secrets.ts';
import type { WorkerContext } from '../../worker-context.ts';
import type { DriverContext } from '../driver.ts';

/** What the steps of the ACP driver share during one run. It never leaves this folder. */
export interface AcpAgent extends DriverContext {
  program: AcpProgram;
  session: AcpSessionRow;
  /** Muster's record of it. The agent's own is in its session files. */
  conversation: Conversation;
  hooks: HookContext;
  mcp: McpContext;
  worker: WorkerContext;
}

/** The team, with the agent's keys among its secrets. */
export function withKeys({ run: { team }, program }: AcpAgent): TeamRow {
  return { ...team, setupEnv: { ...team.setupEnv, ...keysOf(program) } };
}

/** Unlike Muster's own models, the agent sees secrets, and may repeat them in anything that it reports. */
export function masked<T>(acp: AcpAgent, value: T): T {
  const team = withKeys(acp);
  return mapStrings(value, (text) => cleanText(maskFor(team, text)));
}
