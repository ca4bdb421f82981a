import { cleanText, headOf } from '../../schema/basics/text.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import type { Bus } from '../../store/queue/bus.ts';

const BATCH_MS = 30;

/** Sends a reply's text to watchers as it comes, in batches, and never half a character. */
export function liveText(bus: Bus, team: TeamRow, agent: string): { add(text: string): void; flush(): void } {
  let unsent = '';
  let timer: NodeJS.Timeout | undefined;
  function flush(): void {
    clearTimeout(timer);
    timer = undefined;
    const text = headOf(unsent, unsent.length);
    unsent = unsent.slice(text.length);
    if (text === '') return;
    bus.publish(`team:${team.id}`, {
      type: 'agent.delta',
      at: new Date().toISOString(),
      team: team.name,
      agent,
      data: { text: cleanText(text) },
    });
  }
  return {
    add(text) {
      unsent += text;
      timer ??= setTimeout(flush, BATCH_MS);
    },
    flush,
  };
}
