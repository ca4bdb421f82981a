import type { TeamEvent } from '../../client/index.ts';

export type Restart = Extract<TeamEvent, { type: 'agent.compacted' | 'agent.cleared' }>;

/** What an agent's events say of its transcript, which has no times of its own. All is by a turn's index. */
export class TurnMarks {
  readonly times = new Map<number, string>();
  /** Each compaction and clear, by the turn that it follows. */
  readonly restarts = new Map<number, Restart>();
  /** The latest turn that an event has named. What the agent is told next goes into the one after it. */
  last = 0;

  add(event: TeamEvent): void {
    switch (event.type) {
      case 'agent.turn':
        this.#reach(event.data.index, event.at);
        break;
      case 'agent.compacted':
      case 'agent.cleared':
        this.restarts.set(event.data.index, event);
        this.#reach(event.data.index, event.at);
        if (event.type === 'agent.compacted') this.times.set(this.last + 1, event.at);
        break;
      case 'agent.status':
        if (event.data.status === 'running' && !this.times.has(this.last + 1)) this.times.set(this.last + 1, event.at);
        break;
      case 'message.delivered':
      case 'tool.finished':
        this.times.set(this.last + 1, event.at);
        break;
    }
  }

  #reach(index: number, at: string): void {
    if (index > this.last) this.times.set(index, at);
    this.last = index;
  }
}
