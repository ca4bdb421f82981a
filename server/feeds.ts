import { EventEmitter } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import type { TeamEvent } from '../schema/api/events.ts';
import type { TeamRow } from '../schema/tables/index.ts';
import type { Store } from '../store/store.ts';
import { readEventBatch } from '../store/teams/events.ts';
import { findTeamById } from '../store/teams/rows.ts';
import { type Audience, audienceOf, withhold } from './access/visibility.ts';

/** A stored event, serialised once for all its readers. */
export interface Frame {
  seq: number;
  text: string;
  audience: Audience;
  /** It reports a step, and no change in anything that one can wait for. */
  isRoutine: boolean;
  /** What a reader outside the audience gets. */
  withheld(): string;
}

function frameOf(event: TeamEvent): Frame {
  const standIn = withhold(event);
  return {
    seq: event.seq,
    text: JSON.stringify(event),
    audience: audienceOf(event),
    isRoutine: event.type === 'agent.turn' || event.type === 'agent.spent' || event.type.startsWith('tool.'),
    withheld: () => JSON.stringify(standIn),
  };
}

/** What is read from the log at a time, and so the most that a reader who has stopped reading keeps in memory. */
const BATCH = { events: 200, bytes: 1_000_000 };
const RECENT = { frames: 1_000, chars: 4_000_000 };
/** In case a signal was lost. */
const POLL_MS = 1_000;

/** Follows one team's log for any number of readers. Each reads at its own pace, so a slow one holds only its place. */
export class Feed extends EventEmitter<{ change: []; delta: [text: string, audience: Audience] }> {
  /** The team has been deleted. */
  isGone = false;
  readonly close: () => void;
  readonly #store: Store;
  readonly #team: Pick<TeamRow, 'id' | 'name'>;
  readonly #recent: Frame[] = [];
  #recentChars = 0;
  #head: number;
  /** No later event is more than routine. */
  #lastNews: number;
  #known: number;
  #isPulling = false;

  constructor(store: Store, { id, name, lastSeq }: TeamRow) {
    super();
    this.setMaxListeners(0);
    this.#store = store;
    this.#team = { id, name };
    this.#head = this.#lastNews = this.#known = lastSeq;
    const unsubscribe = store.bus.subscribe(`team:${id}`, (signal) => {
      if (signal.type === 'agent.delta') this.emit('delta', JSON.stringify(signal), [signal.agent]);
      else if (signal.type === 'events' && signal.events?.[0]?.seq === this.#head + 1)
        this.#add(signal.events.map(frameOf));
      else this.#advance(signal.type === 'events' ? signal.lastSeq : undefined);
    });
    const timer = setInterval(() => this.#advance(), POLL_MS);
    this.close = () => {
      unsubscribe();
      clearInterval(timer);
    };
    this.#advance();
  }

  /** Catches up to `lastSeq`, or to wherever the database says that the log ends. */
  #advance(lastSeq?: number): void {
    this.#pull(lastSeq).catch((err: unknown) => this.#store.log.debug({ err }, 'a feed will read the log again'));
  }

  async #pull(signalledSeq: number | undefined): Promise<void> {
    const lastSeq = signalledSeq ?? (await findTeamById(this.#store.db, this.#team.id))?.lastSeq;
    if (lastSeq === undefined) {
      this.isGone = true;
      this.emit('change');
      return;
    }
    this.#known = Math.max(this.#known, lastSeq);
    if (this.#isPulling) return;
    this.#isPulling = true;
    try {
      while (this.#head < this.#known) {
        const frames = await this.#load(this.#head);
        if (frames.length === 0) return;
        this.#add(frames);
      }
    } finally {
      this.#isPulling = false;
    }
  }

  #add(frames: Frame[]): void {
    for (const frame of frames.filter(({ seq }) => seq > this.#head)) {
      this.#recent.push(frame);
      this.#recentChars += frame.text.length;
      this.#head = frame.seq;
      if (!frame.isRoutine) this.#lastNews = frame.seq;
    }
    while (this.#recent.length > RECENT.frames || this.#recentChars > RECENT.chars)
      this.#recentChars -= this.#recent.shift()?.text.length ?? 0;
    this.emit('change');
  }

  async #load(after: number): Promise<Frame[]> {
    // The embedded database answers without a turn of the event loop, so one long replay would hold up everything else.
    await setImmediate();
    return (await readEventBatch(this.#store.db, this.#team, after, BATCH)).map(frameOf);
  }

  /** The next frames after `seq`: from memory for a reader that keeps up, and from the log for one that does not. */
  async read(seq: number): Promise<Frame[]> {
    const start = seq + 1 - (this.#recent[0]?.seq ?? Number.POSITIVE_INFINITY);
    return start >= 0 ? this.#recent.slice(start, start + BATCH.events) : this.#load(seq);
  }

  /** Whether there are events after `seq`, if only on their way. */
  isAheadOf(seq: number): boolean {
    return Math.max(this.#known, this.#head) > seq;
  }

  /** Has the workers send again what the team's agents have written of their replies so far. */
  repeatLiveText(): void {
    this.#store.bus.publish('workers', { type: 'live-text-missed', teamId: this.#team.id });
  }

  /** A reader's way to wait. There may be thousands, so a wait adds and removes no listener. */
  waiter(signal: AbortSignal): Waiter {
    let check = (): void => undefined;
    const onChange = (): void => check();
    this.on('change', onChange);
    const leave = (): void => {
      this.off('change', onChange);
      check();
    };
    if (signal.aborted) leave();
    else signal.addEventListener('abort', leave, { once: true });
    const until = (isReached: () => boolean): Promise<void> =>
      new Promise((resolve) => {
        check = () => {
          if (isReached() || this.isGone || signal.aborted) resolve();
        };
        check();
      });
    return {
      beyond: (seq) => until(() => this.#head > seq),
      newsBeyond: (seq) => until(() => this.#lastNews > seq),
    };
  }
}

/** Each also resolves when the team is gone, or the reader's signal aborts. */
export interface Waiter {
  /** Resolves when there is an event after `seq`. */
  beyond(seq: number): Promise<void>;
  /** The same, but it lets routine events pass. */
  newsBeyond(seq: number): Promise<void>;
}

/** One feed for each team that anyone is following. */
export class Feeds {
  readonly #store: Store;
  readonly #open = new Map<string, { feed: Feed; readers: number }>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** The feed stays open until `signal` aborts. */
  follow(team: TeamRow, signal: AbortSignal): Feed {
    const entry = this.#open.get(team.id) ?? { feed: new Feed(this.#store, team), readers: 0 };
    this.#open.set(team.id, entry);
    entry.readers += 1;
    const leave = (): void => {
      if (--entry.readers > 0) return;
      entry.feed.close();
      this.#open.delete(team.id);
    };
    if (signal.aborted) leave();
    else signal.addEventListener('abort', leave, { once: true });
    return entry.feed;
  }
}
