import type {
  AgentCapabilities,
  NewSessionRequest,
  NewSessionResponse,
  SessionConfigOption,
} from '@agentclientprotocol/sdk/unstable';
import { z } from 'zod';
import { listSome } from '../../schema/basics/text.ts';
import { VERSION } from '../../schema/version.ts';
import type { AgentProcess } from './agent-process.ts';
import type { AcpProgram } from './program.ts';
import { TOOL_SERVER, type ToolAddress } from './tool-endpoint.ts';
import { Trouble } from './trouble.ts';

const PROTOCOL_VERSION = 1;
const WAIT_MS = { greeting: 60_000, opening: 180_000 };
/** What agents call the mode in which they ask, for one whose entry does not say. */
const ASKING_MODES = ['default', 'ask', 'manual', 'workspace-write'];

const Steers = z.object({ steering: z.object({ supported: z.literal(true) }) });

export interface Wishes {
  cwd: string;
  tools: ToolAddress | null;
  /** The id of a conversation to go on with. */
  resume: string | null;
  /** One that is not required is taken only if the agent lists it. */
  model: { name: string; isRequired: boolean } | null;
}

export interface Session {
  id: string;
  isResumed: boolean;
  canResume: boolean;
  canSteer: boolean;
  hasTools: boolean;
  /** Null if it does not say. */
  model: string | null;
  /** The agent's own name and version. */
  title: string | null;
  warnings: string[];
}

interface Opening {
  agent: AgentProcess;
  program: AcpProgram;
  signal: AbortSignal;
}

/** Greets an agent, has it resume its conversation or begin one, and sets its mode and model. Throws a `Trouble`. */
export async function openSession(opening: Opening, { cwd, tools, resume, model }: Wishes): Promise<Session> {
  const { agent, program, signal } = opening;
  const hello = await agent.askWithin(Math.min(WAIT_MS.greeting, program.silenceMs), signal, (peer) =>
    peer.request('initialize', { protocolVersion: PROTOCOL_VERSION, clientInfo: { name: 'muster', version: VERSION } }),
  );
  if (hello?.protocolVersion !== PROTOCOL_VERSION)
    throw new Trouble('lasting', `It speaks version ${hello?.protocolVersion} of ACP, and Muster version 1.`);
  const can = hello.agentCapabilities ?? {};
  const server = can.mcpCapabilities?.http ? tools : null;
  const headers = [{ name: 'Authorization', value: `Bearer ${server?.token}` }];
  const request: NewSessionRequest = {
    cwd: program.quirks.spellFolder?.(cwd) ?? cwd,
    mcpServers: server ? [{ type: 'http', name: TOOL_SERVER, url: server.url, headers }] : [],
    _meta: program.quirks.sessionMeta,
  };
  const resumed = resume === null ? null : await resumeSession(opening, can, { ...request, sessionId: resume });
  const opened = resumed ?? (await ask(opening, (peer) => peer.request('session/new', request)));
  if (typeof opened?.sessionId !== 'string') throw new Trouble('lasting', 'It gave its new session no id.');
  const warnings = await chooseMode(opening, opened);
  return {
    id: opened.sessionId,
    isResumed: resumed !== null,
    canResume: resumeMethodOf(can) !== null,
    canSteer: Steers.safeParse(hello._meta).success,
    hasTools: server !== null,
    model: await chooseModel(opening, opened, model),
    title: hello.agentInfo ? `${hello.agentInfo.name} ${hello.agentInfo.version}` : null,
    warnings,
  };
}

const ask = <T>({ agent, program, signal }: Opening, request: Parameters<typeof agent.ask<T>>[0]): Promise<T> =>
  agent.askWithin(Math.min(WAIT_MS.opening, program.silenceMs), signal, request);

function resumeMethodOf(can: AgentCapabilities): 'session/resume' | 'session/load' | null {
  return can.sessionCapabilities?.resume ? 'session/resume' : can.loadSession ? 'session/load' : null;
}

/** Null if it cannot. */
async function resumeSession(
  opening: Opening,
  can: AgentCapabilities,
  request: NewSessionRequest & { sessionId: string },
): Promise<NewSessionResponse | null> {
  const method = resumeMethodOf(can);
  if (!method) return null;
  try {
    return { ...(await ask(opening, (peer) => peer.request(method, request))), sessionId: request.sessionId };
  } catch (error) {
    if (error instanceof Trouble && error.cause === 'lasting') return null;
    throw error;
  }
}

function selectorOf(
  options: SessionConfigOption[] | null | undefined,
  category: 'mode' | 'model',
): { id: string; current: string; values: string[] } | undefined {
  const option = options?.find((one) => one.category === category);
  if (option?.type !== 'select') return undefined;
  const choices = option.options.flatMap((choice) => ('group' in choice ? choice.options : [choice]));
  return { id: option.id, current: option.currentValue, values: choices.map(({ value }) => value) };
}

/** Agents tend to start in a mode in which they, or a model, decide what is allowed. Returns warnings. */
async function chooseMode(
  opening: Opening,
  { sessionId, modes, configOptions }: NewSessionResponse,
): Promise<string[]> {
  const selector = modes ? undefined : selectorOf(configOptions, 'mode');
  const offered = modes?.availableModes.map(({ id }) => id) ?? selector?.values ?? [];
  const modeId = opening.program.mode ?? ASKING_MODES.find((id) => offered.includes(id));
  if (modeId === undefined) {
    const advice = `Muster does not know in which of its modes it asks for permission: ${listSome(offered)}. Give its entry a mode.`;
    return offered.length > 1 ? [advice] : [];
  }
  if (!offered.includes(modeId))
    throw new Trouble('lasting', `It has no mode "${modeId}". Its modes: ${listSome(offered) || 'none'}.`);
  await ask<unknown>(opening, (peer) =>
    selector
      ? peer.request('session/set_config_option', { sessionId, configId: selector.id, value: modeId })
      : peer.request('session/set_mode', { sessionId, modeId }),
  );
  return [];
}

/** Returns the model that it then has. */
async function chooseModel(
  opening: Opening,
  { sessionId, configOptions }: NewSessionResponse,
  wanted: Wishes['model'],
): Promise<string | null> {
  const selector = selectorOf(configOptions, 'model');
  const isDue =
    wanted && wanted.name !== selector?.current && (wanted.isRequired || selector?.values.includes(wanted.name));
  if (!isDue) return selector && selector.current !== 'default' ? selector.current : null;
  const refusal = `It cannot be given the model ${wanted.name}.`;
  if (!selector) throw new Trouble('lasting', `${refusal} Choose its model in its entry's args or env.`);
  try {
    const request = { sessionId, configId: selector.id, value: wanted.name };
    await ask(opening, (peer) => peer.request('session/set_config_option', request));
    return wanted.name;
  } catch (error) {
    if (!(error instanceof Trouble) || error.cause !== 'lasting') throw error;
    throw new Trouble('lasting', `${refusal} Its models: ${listSome(selector.values)}. ${error.message}`);
  }
}
