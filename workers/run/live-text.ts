import type { DeltaFrame } from '../../schema/api/events.ts';
import { cleanText, headOf, tailOf } from '../../schema/basics/text.ts';
import type { Bus } from '../../store/queue/bus.ts';
import type { AgentRun } from './agent-run.ts';

const BATCH_MS = 30;
/** How much of a reply a reader that has missed some gets again. */
const REPEATED_CHARS = 20_000;

export interface Preview {
  add(text: string): void;
  flush(): void;
  /** Sends what is left, and ends it. */
  close(): void;
}

/** Sends a reply's text to watchers as it comes, in batches, and never half a character. A recorded turn ends a reply. */
export function liveText(bus: Bus, run: Pick<AgentRun, 'team' | 'agent'>): Preview {
  let reply = { turns: run.agent.turns, length: 0, end: '' };
  let unsent = '';
  let timer: NodeJS.Timeout | undefined;

  function currentReply(): typeof reply {
    if (reply.turns !== run.agent.turns) reply = { turns: run.agent.turns, length: 0, end: '' };
    return reply;
  }
  function publish(data: DeltaFrame['data']): void {
    const { team, agent } = run;
    const at = new Date().toISOString();
    bus.publish(`team:${team.id}`, { type: 'agent.delta', at, team: team.name, agent: agent.name, data });
  }
  function flush(): void {
    clearTimeout(timer);
    timer = undefined;
    const whole = headOf(unsent, unsent.length);
    unsent = unsent.slice(whole.length);
    const text = cleanText(whole);
    if (text === '') return;
    const { turns, length, end } = currentReply();
    reply = { turns, length: length + text.length, end: tailOf(end + text, REPEATED_CHARS) };
    publish({ text, offset: length });
  }
  const unsubscribe = bus.subscribe('workers', (signal) => {
    if (signal.type !== 'live-text-missed' || signal.teamId !== run.team.id) return;
    const { length, end } = currentReply();
    if (length > 0) publish({ text: '', offset: length, earlier: end });
  });
  return {
    add(text) {
      unsent += text;
      timer ??= setTimeout(flush, BATCH_MS);
    },
    flush,
    close() {
      flush();
      unsubscribe();
    },
  };
}
