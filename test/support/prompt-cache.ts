// The Messages API's prompt cache, by its published rules. A token is four bytes of JSON.
import { readPrompt } from './api-rules.ts';

const LOOK_BACK = 20;
const LIFETIME_MS = { '5m': 300_000, '1h': 3_600_000 };

function minimumTokens(model) {
  if (/-4-5|opus-4-6/.test(model)) return 4096;
  if (/opus-4-7/.test(model)) return 2048;
  return /opus-4-8|sonnet-4-6|sonnet-5$/.test(model) ? 1024 : 512;
}

export class PromptCache {
  #entries = new Map();
  #skippedMs = 0;

  /** Lets time pass, for the cache alone. */
  age(ms) {
    this.#skippedMs += ms;
  }

  /** A request's input `usage`, and `begin`, which makes what it writes readable. */
  read(body, prompt = readPrompt(body)) {
    const now = Date.now() + this.#skippedMs;
    const tokensTo = (place) => Math.ceil((place?.bytes ?? 0) / 4);
    // Another effort loses the messages, but neither tools nor system.
    const keyOf = ({ role, hash }) => `${body.model} ${role && body.output_config?.effort} ${hash}`;
    const markerOf = (place) => place.block.cache_control ?? (place === prompt.at(-1) ? body.cache_control : undefined);
    const ttlOf = (place) => markerOf(place).ttl ?? '5m';
    const marked = prompt.filter((place) => markerOf(place) && tokensTo(place) >= minimumTokens(body.model));

    const isInReach = ({ position }) =>
      marked.some((marker) => marker.position >= position && marker.position - position < LOOK_BACK);
    const alive = prompt.filter(
      (place) =>
        place.bytes <= marked.at(-1)?.bytes && isInReach(place) && this.#entries.get(keyOf(place))?.until > now,
    );
    for (const entry of alive.map((place) => this.#entries.get(keyOf(place))))
      entry.until = now + LIFETIME_MS[entry.ttl];

    const read = tokensTo(alive.at(-1));
    const toHour = Math.max(read, tokensTo(marked.findLast((place) => ttlOf(place) === '1h')));
    const toLast = Math.max(read, tokensTo(marked.at(-1)));
    const written = marked.filter((place) => !alive.includes(place));
    return {
      tokens: tokensTo(prompt.at(-1)),
      usage: {
        input_tokens: tokensTo(prompt.at(-1)) - toLast,
        cache_read_input_tokens: read,
        cache_creation_input_tokens: toLast - read,
        cache_creation: { ephemeral_1h_input_tokens: toHour - read, ephemeral_5m_input_tokens: toLast - toHour },
      },
      begin: () => {
        for (const place of written)
          this.#entries.set(keyOf(place), { ttl: ttlOf(place), until: now + LIFETIME_MS[ttlOf(place)] });
      },
    };
  }
}
