import { hash } from 'node:crypto';
import type { Streak } from '../../schema/models/context.ts';
import { sizeOf, sizeOfPreamble } from '../../schema/models/prompt-size.ts';
import type { Block, Preamble, Role, ToolCall, Turn } from '../../schema/models/transcript.ts';
import { addToTurns } from '../../store/conversation/transcript.ts';

/** Past 20 images the API wants all of them small, and a request should stay well under its 32 MB. */
const IMAGES = { count: 20, base64Chars: 20_000_000 };

/** A transcript in memory. Where an agent stands is read off its end, so it is the same after any crash. */
export class Conversation {
  #preamble: Preamble;
  #preambleBytes: number;
  /** How many turns of the transcript come before these. */
  #start: number;
  #turns: Turn[];
  #turnBytes: number;

  constructor(preamble: Preamble, start: number, turns: Turn[]) {
    this.#preamble = preamble;
    this.#preambleBytes = sizeOfPreamble(preamble);
    this.#start = start;
    this.#turns = turns;
    this.#turnBytes = sizeOf(turns.flatMap(({ content }) => content));
  }

  get preamble(): Preamble {
    return this.#preamble;
  }

  set preamble(preamble: Preamble) {
    this.#preamble = preamble;
    this.#preambleBytes = sizeOfPreamble(preamble);
  }

  get turns(): readonly Turn[] {
    return this.#turns;
  }

  get preambleBytes(): number {
    return this.#preambleBytes;
  }

  get bytes(): number {
    return this.#preambleBytes + this.#turnBytes;
  }

  append(role: Role, content: Block[]): void {
    addToTurns(this.#turns, role, content);
    this.#turnBytes += sizeOf(content);
  }

  /** A new start is always the end of the transcript, so nothing is left after it. */
  startAfter(start: number): void {
    if (start === this.#start) return;
    this.#start = start;
    this.#turns = [];
    this.#turnBytes = 0;
  }

  /** The calls of the last reply that have no result yet. Results commit in order, so they are its last ones. */
  pendingCalls(): ToolCall[] {
    const reply = this.#turns.findLastIndex((turn) => turn.role === 'assistant');
    const answered = this.#blocksOf(reply + 1, 'tool_result').length;
    return this.#blocksOf(reply, 'tool_use')
      .map(({ id, name, input }, place) => ({ key: `${this.#start + reply + 1}.${place}`, id, name, input }))
      .slice(answered);
  }

  /**
   * How many of the latest steps in a row made the same calls and got the same results, counted up to `most`.
   * Zero once something follows the last results, so that a request which is retried is not counted twice.
   */
  repeats(most: number, earlier: Streak | undefined): number {
    if (this.#turns.at(-1)?.content.at(-1)?.type !== 'tool_result') return 0;
    // Most steps differ from the one before in their calls, which are far smaller than their results.
    const last = this.#turns.length - 1;
    if (last > 2 && this.#callsAt(last) !== this.#callsAt(last - 2)) return 1;
    return this.streak(most, earlier)?.times ?? 0;
  }

  /** `earlier` is from before the last compaction. A call whose result fills the window would else repeat for ever. */
  streak(most: number, earlier: Streak | undefined): Streak | undefined {
    const last = this.#turns.length - 1;
    const latest = this.#stepAt(last);
    if (latest === null) return undefined;
    let times = 1;
    while (times < most && this.#stepAt(last - 2 * times) === latest) times += 1;
    const stepHash = hash('sha1', latest, 'base64');
    const goesOn = last === 2 * times && earlier?.stepHash === stepHash;
    return { stepHash, times: times + (goesOn ? earlier.times : 0) };
  }

  #stepAt(userTurn: number): string | null {
    const results = this.#blocksOf(userTurn, 'tool_result').map(({ content }) => content);
    return results.length === 0 ? null : `[${this.#callsAt(userTurn)},${JSON.stringify(results)}]`;
  }

  #callsAt(userTurn: number): string {
    return JSON.stringify(this.#blocksOf(userTurn - 1, 'tool_use').map(({ name, input }) => [name, input]));
  }

  hasRoomForImages(base64: string[]): boolean {
    const shown = this.#turns
      .flatMap((_, index) => this.#blocksOf(index, 'tool_result'))
      .flatMap(({ content }) => (Array.isArray(content) ? content : []))
      .flatMap((block) => (block.type === 'image' && block.source.type === 'base64' ? [block.source.data] : []));
    const all = [...shown, ...base64];
    return all.length <= IMAGES.count && all.reduce((chars, data) => chars + data.length, 0) <= IMAGES.base64Chars;
  }

  #blocksOf<Type extends Block['type']>(turn: number, type: Type): Extract<Block, { type: Type }>[] {
    return (this.#turns[turn]?.content ?? []).filter(
      (block): block is Extract<Block, { type: Type }> => block.type === type,
    );
  }
}
