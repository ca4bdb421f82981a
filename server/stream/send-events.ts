import type { TeamRow } from '../../schema/tables/index.ts';
import { abortWithAny } from '../../workspace/async/any-signal.ts';
import type { Principal } from '../access/principal.ts';
import { type Audience, isAmong } from '../access/visibility.ts';
import type { Services } from '../services.ts';

export const HEARTBEAT_MS = 15_000;
/** What may be on its way to one sink. Stored events wait in the log beyond that, and live text is dropped. */
const BACKLOG_BYTES = 256 * 1024;

export interface EventSink {
  principal: Principal;
  /** Bytes written to it that it has not taken yet. */
  backlog(): number;
  /** Resolves once the frame has left this process, or the connection has closed. */
  send(frame: { seq?: number; text: string }): Promise<void>;
  /** Aborts when it disconnects, or its token is revoked. */
  gone: AbortSignal;
}

/** Sends every event after `after`, in order, until the reader leaves, the team is deleted or the server closes. */
export async function sendEvents(
  { feeds, closing }: Services,
  team: TeamRow,
  after: number,
  sink: EventSink,
): Promise<'deleted' | 'closed'> {
  const done = new AbortController();
  const signal = abortWithAny(done, [sink.gone, closing]);
  const feed = feeds.follow(team, signal);
  const waiter = feed.waiter(signal);
  let cursor = after;
  let lastSent: Promise<void> | undefined;
  // Live text is repeated for a reader that is new, had no room for some, or got some ahead of the events before it.
  let hasMissedText = true;
  const mendLiveText = (): void => {
    if (!hasMissedText || signal.aborted || feed.isAheadOf(cursor)) return;
    hasMissedText = false;
    feed.repeatLiveText();
  };
  const preview = (text: string, audience: Audience): void => {
    if (!isAmong(sink.principal, audience)) return;
    const hasRoom = sink.backlog() < BACKLOG_BYTES;
    if (hasRoom) lastSent = sink.send({ text });
    else if (!hasMissedText) void lastSent?.then(mendLiveText);
    hasMissedText ||= !hasRoom || feed.isAheadOf(cursor);
  };
  feed.on('delta', preview);
  try {
    for (;;) {
      mendLiveText();
      await waiter.beyond(cursor);
      if (signal.aborted) return 'closed';
      const frames = feed.isGone ? [] : await feed.read(cursor);
      if (frames.length === 0) return 'deleted';
      for (const frame of frames) {
        if (signal.aborted) return 'closed';
        lastSent = sink.send(
          isAmong(sink.principal, frame.audience) ? frame : { seq: frame.seq, text: frame.withheld() },
        );
        if (sink.backlog() >= BACKLOG_BYTES) await lastSent;
        cursor = frame.seq;
      }
    }
  } finally {
    feed.off('delta', preview);
    done.abort();
  }
}
