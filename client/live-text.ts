import type { DeltaFrame } from '../schema/api/events.ts';

/** The reply that one agent is writing, joined from its `agent.delta` frames. Its next turn or status ends it. */
export class LiveText {
  /** It begins with `…` while its start is missing. Nothing is ever missing from its middle. */
  text = '';
  #end = 0;

  add({ text, offset, earlier }: DeltaFrame['data']): void {
    const known = earlier ?? '';
    if (offset !== this.#end || earlier !== undefined) this.text = (known.length < offset ? '…' : '') + known;
    this.text += text;
    this.#end = offset + text.length;
  }
}
