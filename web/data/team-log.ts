import {
  type Agent,
  type Approval,
  type DeltaFrame,
  type EventData,
  type Frame,
  LiveText,
  type Merge,
  type Message,
  type Task,
  type TeamEvent,
} from '../../client/index.ts';
import { tailOf } from '../../schema/basics/text.ts';
import { TaskTries } from './task-tries.ts';
import { TurnMarks } from './turn-marks.ts';
import { WorkClock } from './work-clock.ts';

/** What an agent's status was from `at` until its next period. Here and in a turn, `at` is on the work clock. */
export interface Period extends Pick<Agent, 'status' | 'waitingOn'> {
  at: number;
}

export interface Turn extends EventData<'agent.turn'> {
  at: number;
  agent: string;
}

/** What one model call cost, whether or not it became a turn. */
export interface Charge extends Pick<Turn, 'at' | 'usage' | 'costUsd'> {
  seq: number;
}

export interface Member extends Agent {
  periods: Period[];
  replies: Turn[];
  marks: TurnMarks;
  /** The calls that it has started and not finished. */
  calls: EventData<'tool.started'>[];
  liveText: string;
  isWorkflow?: true;
  /** The `seq` of its latest event. */
  lastSeq: number;
}

const RECENT_EVENTS = 400;
const LIVE_TEXT_CHARS = 20_000;

/** A team as its events tell it. It changes in place, so that an event costs the same however long the log is. */
export class TeamLog {
  readonly members = new Map<string, Member>();
  readonly tasks = new Map<string, Task>();
  readonly tries = new TaskTries();
  readonly mail = new Map<string, Message>();
  readonly approvals = new Map<string, Approval>();
  readonly merges = new Map<string, Merge>();
  readonly schedules = new Map<string, EventData<'schedule.created'>>();
  readonly clock = new WorkClock();
  /** For charts. Totals come from the API: a token may not see every event, and an old log lacks `agent.spent`. */
  readonly charges: Charge[] = [];
  readonly recent: TeamEvent[] = [];
  readonly #liveTexts = new Map<string, LiveText>();
  readonly #mergeTurns = new Map<string, Turn | undefined>();
  /** The latest run of `verify` on the branch itself. */
  verdict: EventData<'team.verified'> | null = null;
  /** The `seq` of the latest event about a run. */
  lastRunSeq = 0;
  seq = 0;
  lastAt = 0;

  add(frame: Frame): void {
    if (frame.type === 'agent.delta') {
      this.#preview(frame);
      return;
    }
    this.seq = frame.seq;
    this.lastAt = Date.parse(frame.at);
    this.clock.tick(this.lastAt);
    if (frame.type === 'event.withheld') return;
    if (this.recent.push(frame) > RECENT_EVENTS) this.recent.shift();
    if (frame.type.startsWith('run.')) this.lastRunSeq = frame.seq;
    this.#record(frame);
    const member = this.members.get(frame.agent ?? '');
    member?.marks.add(frame);
    if (member) this.#advance(member, frame);
  }

  /** Members' figures are the API's, and never sums of events. */
  setFigures(agents: Agent[]): void {
    for (const { name, turns, usage, costUsd, contextTokens, contextWindow } of agents)
      Object.assign(this.members.get(name) ?? {}, { turns, usage, costUsd, contextTokens, contextWindow });
  }

  #preview({ agent, data }: DeltaFrame): void {
    const member = this.members.get(agent);
    if (member?.status !== 'running') return;
    const live = this.#liveTexts.get(agent) ?? new LiveText();
    this.#liveTexts.set(agent, live);
    live.add(data);
    member.liveText = tailOf(live.text, LIVE_TEXT_CHARS);
  }

  #endPreview(member: Member): void {
    this.#liveTexts.delete(member.name);
    member.liveText = '';
  }

  #record({ type, data, seq }: TeamEvent): void {
    switch (type) {
      case 'agent.turn':
      case 'agent.spent':
        this.charges.push({ seq, at: this.clock.elapsed(this.lastAt), usage: data.usage, costUsd: data.costUsd });
        break;
      case 'agent.created': {
        const periods = [{ at: this.clock.elapsed(this.lastAt), status: data.status, waitingOn: data.waitingOn }];
        this.members.set(data.name, {
          ...data,
          periods,
          replies: [],
          marks: new TurnMarks(),
          calls: [],
          liveText: '',
          lastSeq: 0,
        });
        break;
      }
      case 'task.created':
      case 'task.updated':
        this.tries.record(data, this.members);
        if (data.status === 'deleted') this.tasks.delete(data.id);
        else this.tasks.set(data.id, data);
        break;
      case 'message.sent':
        this.mail.set(data.id, data);
        break;
      case 'message.delivered': {
        const message = this.mail.get(data.id);
        if (message) this.mail.set(data.id, { ...message, deliveredAt: new Date(this.lastAt).toISOString() });
        break;
      }
      case 'approval.requested':
      case 'approval.answered':
      case 'approval.withdrawn':
        this.approvals.set(data.id, data);
        break;
      case 'merge.updated':
        if (!this.merges.has(data.id))
          this.#mergeTurns.set(data.id, this.members.get(data.agent ?? '')?.replies.at(-1));
        this.merges.set(data.id, data);
        break;
      case 'schedule.created':
      case 'schedule.updated':
        this.schedules.set(data.id, data);
        break;
      case 'schedule.fired':
      case 'schedule.skipped':
      case 'schedule.ended': {
        const schedule = this.schedules.get(data.id);
        if (schedule) schedule.nextAt = 'nextAt' in data ? data.nextAt : null;
        break;
      }
      case 'team.status':
        this.clock.isRunning = data.status === 'running';
        break;
      case 'team.verified':
        this.verdict = data;
        break;
    }
  }

  #advance(member: Member, { type, data, seq }: TeamEvent): void {
    member.lastSeq = seq;
    switch (type) {
      case 'agent.status':
        Object.assign(member, data);
        this.#endPreview(member);
        member.periods.push({ at: this.clock.elapsed(this.lastAt), status: data.status, waitingOn: data.waitingOn });
        if (data.status === 'failed' || data.status === 'stopped') member.calls = [];
        break;
      case 'agent.turn':
        member.replies.push({ ...data, at: this.clock.elapsed(this.lastAt), agent: member.name });
        this.#endPreview(member);
        member.calls = [];
        break;
      case 'workflow.started':
        member.isWorkflow = true;
        break;
      case 'tool.started':
        member.calls.push(data);
        break;
      case 'tool.finished':
        member.calls = member.calls.filter(({ id }) => id !== data.id);
        break;
    }
  }

  get pendingApprovals(): Approval[] {
    return [...this.approvals.values()].filter(({ status }) => status === 'pending');
  }

  /** The author's last turn before this merge was queued. A sync, a revert and an external member's merge have none. */
  turnOfMerge(id: string): Pick<Turn, 'agent' | 'index'> | undefined {
    return this.#mergeTurns.get(id);
  }

  /** The tasks that still hold this one back. */
  openBlockers({ blockedBy }: Task): string[] {
    return blockedBy.filter((id) => (this.tasks.get(id)?.status ?? 'completed') !== 'completed');
  }

  /** Members in tree order. A teammate hangs under whoever started it. */
  tree(): { member: Member; depth: number }[] {
    const children = new Map<string | null, Member[]>([[null, []]]);
    for (const name of this.members.keys()) children.set(name, []);
    for (const member of this.members.values()) (children.get(member.parent) ?? children.get(null))?.push(member);
    const below = (parent: string | null, depth: number): { member: Member; depth: number }[] =>
      (children.get(parent) ?? []).flatMap((member) => [{ member, depth }, ...below(member.name, depth + 1)]);
    return below(null, 0);
  }
}
