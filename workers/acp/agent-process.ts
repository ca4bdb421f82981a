import { PassThrough } from 'node:stream';
import type {
  AnyMessage,
  ClientConnection,
  ClientContext,
  PermissionOption,
  RequestPermissionResponse,
} from '@agentclientprotocol/sdk/unstable';
import { describeError } from '../../schema/basics/errors.ts';
import { shellQuote } from '../../schema/basics/shell-quote.ts';
import { listSome, tailOf } from '../../schema/basics/text.ts';
import { unlessAborted } from '../../workspace/async/any-signal.ts';
import { NO_TIMEOUT_MS, TimedOut, withTimeout } from '../../workspace/async/timeout.ts';
import { type CommandEnd, describeEnd } from '../../workspace/process/command.ts';
import type { RunOptions } from '../../workspace/worktree/programs.ts';
import { type Consent, EventQueue } from './events.ts';
import { MessageReader } from './messages.ts';
import type { AcpProgram } from './program.ts';
import { Trouble, troubleOf } from './trouble.ts';

type Sdk = typeof import('@agentclientprotocol/sdk/unstable');

/** Runs a command where the agent is to work, with the agent's variables and hosts. */
export type Launch = (command: string, options: Omit<RunOptions, 'env' | 'rights'>) => Promise<CommandEnd>;

const STDERR_CHARS = 1_500;
/** For writing the last of its conversation to disk. */
const EXIT_MS = 2_000;
const [NOT_EXECUTABLE, NOT_FOUND] = [126, 127];

/** One running agent, and the connection to it. */
export class AgentProcess {
  readonly events = new EventQueue();
  /** Resolves once all of its processes are gone, with what to say if that was too early. */
  readonly exited: Promise<Trouble>;
  pid: number | undefined;

  readonly #sdk: Sdk;
  readonly #connection: ClientConnection;
  readonly #input = new PassThrough();
  readonly #stopper = new AbortController();
  readonly #refusedHosts = new Set<string>();
  #stderr = '';

  static async start(program: AcpProgram, launch: Launch): Promise<AgentProcess> {
    return new AgentProcess(await import('@agentclientprotocol/sdk/unstable'), program, launch);
  }

  private constructor(sdk: Sdk, program: AcpProgram, launch: Launch) {
    this.#sdk = sdk;
    let received: ReadableStreamDefaultController<AnyMessage>;
    const readable = new ReadableStream<AnyMessage>({
      start(controller) {
        received = controller;
      },
    });
    const writable = new WritableStream<AnyMessage>({
      write: (message) => void (this.#input.writableEnded || this.#input.write(`${JSON.stringify(message)}\n`)),
    });
    this.#connection = sdk
      .client({ name: 'muster' })
      .onNotification('session/update', ({ params: { update } }) => this.events.add({ kind: 'update', update }))
      .onRequest('session/request_permission', async ({ params: request }) => {
        const consent = await new Promise<Consent>((answer) =>
          this.events.add({ kind: 'permission', request, answer }),
        );
        return responseTo(request.options, consent);
      })
      .connect({ readable, writable });
    this.exited = this.#run(program, launch, (message) => received.enqueue(message)).finally(() => received.close());
  }

  async #run(program: AcpProgram, launch: Launch, receive: (message: AnyMessage) => void): Promise<Trouble> {
    const reader = new MessageReader();
    let garbled: Trouble | undefined;
    const onOutput = (text: string): Promise<void> | undefined => {
      try {
        if (!garbled) for (const message of reader.read(text)) receive(message);
      } catch (error) {
        if (!(error instanceof Trouble)) throw error;
        garbled = error;
        this.#stopper.abort();
      }
      return this.events.room();
    };
    const onErrorOutput = (text: string): void => {
      this.#stderr = tailOf(this.#stderr + text, STDERR_CHARS);
    };
    const end = await launch(`exec -- ${[program.command, ...program.args].map(shellQuote).join(' ')}`, {
      timeoutMs: NO_TIMEOUT_MS,
      signal: this.#stopper.signal,
      hasStrays: true,
      limits: { outputChars: Number.POSITIVE_INFINITY },
      dialogue: { input: this.#input, onErrorOutput },
      onOutput,
      onRefused: (host) => void (this.#refusedHosts.size < 20 && this.#refusedHosts.add(host)),
      onStart: (pid) => {
        this.pid = pid;
      },
    }).catch((error: unknown): CommandEnd => ({ kind: 'unstarted', reason: describeError(error) }));
    return garbled ?? this.#troubleOfEnd(program, end);
  }

  #troubleOfEnd({ command, quirks }: AcpProgram, end: CommandEnd): Trouble {
    if (end.kind !== 'exit' || (end.code !== NOT_FOUND && end.code !== NOT_EXECUTABLE))
      return new Trouble('crash', `Its process ended before it answered. ${describeEnd(end)}.\n${this.#stderr}`);
    const advice = quirks.package ? ` Install it with "npm install --global ${quirks.package}".` : '';
    return new Trouble('lasting', `${command} could not be started.${advice}\n${this.#stderr}`);
  }

  /** Empty, or a sentence for a message about trouble. */
  get refusalNote(): string {
    const hosts = listSome([...this.#refusedHosts], 5);
    return hosts && ` The sandbox refused connections to ${hosts}; see the agent's allowedHosts.`;
  }

  /** Any failure is a `Trouble`. Whatever the agent reported before it answered is among the events by then. */
  async ask<T>(request: (agent: ClientContext) => Promise<T>): Promise<T> {
    try {
      return await request(this.#connection.agent);
    } catch (error) {
      if (error instanceof this.#sdk.RequestError) throw troubleOf(error);
      throw this.#connection.signal.aborted ? await this.exited : new Trouble('lasting', describeError(error));
    }
  }

  /** The same, for a request that it has no reason to be slow about. */
  async askWithin<T>(ms: number, signal: AbortSignal, request: (agent: ClientContext) => Promise<T>): Promise<T> {
    try {
      return await withTimeout({ ms, signal }, (limit) => unlessAborted(this.ask(request), limit));
    } catch (error) {
      if (!(error instanceof TimedOut)) throw error;
      throw new Trouble('lasting', `It did not answer within ${ms / 1_000} s. Does it speak ACP?\n${this.#stderr}`);
    }
  }

  /** Lets it end by itself, briefly. */
  async end(): Promise<void> {
    this.events.close();
    this.#input.end();
    const timer = setTimeout(() => this.#stopper.abort(), EXIT_MS);
    await this.exited;
    clearTimeout(timer);
  }

  async kill(): Promise<void> {
    this.#stopper.abort();
    await this.end();
  }
}

/** Never "always": the agent would then stop asking, and the team's rules may change. */
function responseTo(options: PermissionOption[], consent: Consent): RequestPermissionResponse {
  const kinds = { allow: ['allow_once'], reject: ['reject_once', 'reject_always'], cancel: [] }[consent];
  const [option] = kinds.flatMap((wanted) => options.filter(({ kind }) => kind === wanted));
  return { outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' } };
}
