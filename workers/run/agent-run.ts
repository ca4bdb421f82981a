import type { Block, Preamble, Role, Turn } from '../../schema/models/transcript.ts';
import type { AgentRow, TeamRow } from '../../schema/tables/index.ts';
import { type Lease, underLease } from '../../store/agents/lease.ts';
import { appendEntry, readPreamble, readTurns, storePreamble } from '../../store/agents/transcript.ts';
import type { TeamTx } from '../../store/transaction/team-tx.ts';
import type { TeamObjects } from '../../workspace/hub/team-objects.ts';
import { Conversation } from '../conversation/conversation.ts';
import { firstPreamble } from '../conversation/preamble.ts';
import type { Life } from '../worker-context.ts';
import { RunTrace } from './tracing.ts';

export interface Commit {
  tx: TeamTx;
  agent: AgentRow;
  append(role: Role, content: Block[]): void;
}

type Work<T> = (commit: Commit) => Promise<T> | T;

/** An agent while this worker holds its lease: what was last committed, and the one way to commit more. */
export class AgentRun {
  readonly life: Life;
  readonly conversation: Conversation;
  readonly objects: TeamObjects;
  readonly trace: RunTrace;
  /** The agent was stopped, or the worker can wait no longer. */
  readonly signal: AbortSignal;
  /** Calls that were started ahead of their turn in this run, and need not be started again. */
  readonly begunCalls = new Set<string>();
  /** The call at which the last run left off. No other can have been waiting for an answer. */
  readonly resumedCall: string | undefined;
  agent: AgentRow;
  team: TeamRow;
  readonly #lease: Lease;

  private constructor(life: Life, agent: AgentRow, team: TeamRow, conversation: Conversation, signal: AbortSignal) {
    this.life = life;
    this.agent = agent;
    this.team = team;
    this.conversation = conversation;
    this.objects = life.objectsOf(team);
    this.trace = new RunTrace(agent, team, life.model);
    this.signal = signal;
    this.resumedCall = conversation.pendingCalls()[0]?.key;
    this.#lease = leaseOf(agent);
  }

  static async load(life: Life, agent: AgentRow, team: TeamRow, signal: AbortSignal): Promise<AgentRun> {
    const conversation = life.resting.take(agent) ?? (await readConversation(life, agent));
    const run = new AgentRun(life, agent, team, conversation, signal);
    if (agent.preamble === null) await run.#adopt(conversation.preamble);
    return run;
  }

  /** A tool that is loaded already keeps the declaration that the model has seen. */
  async loadTools(declarations: Preamble['tools']): Promise<void> {
    const { preamble } = this.conversation;
    const loaded = [...(preamble.loaded ?? [])];
    for (const tool of declarations) if (!loaded.some(({ name }) => name === tool.name)) loaded.push(tool);
    if (loaded.length > (preamble.loaded?.length ?? 0)) await this.#adopt({ ...preamble, loaded });
  }

  async #adopt(preamble: Preamble): Promise<void> {
    const hash = await storePreamble(this.life.store.db, preamble);
    await this.commit(({ tx, agent }) => tx.updateAgent(agent, { preamble: hash }));
    this.conversation.preamble = preamble;
  }

  /** Parking, resting and failing all give the lease up. */
  get holdsLease(): boolean {
    return this.agent.fence === this.#lease.fence;
  }

  /** One fenced transaction. What is held in memory changes only once it has committed. */
  async commit<T>(work: Work<T>): Promise<T> {
    const { value, agent, team, appended } = await underLease(this.life.store, this.#lease, async (tx, agent) => {
      const appended: Turn[] = [];
      const append = (role: Role, content: Block[]): void => {
        appended.push({ role, content });
        appendEntry(tx, agent, role, content);
      };
      return { value: await work({ tx, agent, append }), agent, team: tx.team, appended };
    });
    this.agent = agent;
    this.team = team;
    for (const { role, content } of appended) this.conversation.append(role, content);
    this.conversation.startAfter(agent.contextStart);
    return value;
  }
}

async function readConversation({ store: { db }, model }: Life, agent: AgentRow): Promise<Conversation> {
  const { id, preamble, contextStart, turnIndex } = agent;
  return new Conversation(
    preamble === null ? await firstPreamble(db, agent, model) : await readPreamble(db, preamble),
    contextStart,
    await readTurns(db, id, contextStart, turnIndex),
  );
}

export const leaseOf = ({ teamId, id, fence }: AgentRow): Lease => ({ teamId, agentId: id, fence });
