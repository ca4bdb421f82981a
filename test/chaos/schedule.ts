import { createHash } from 'node:crypto';

/** A number in [0, 1) that depends only on the seed and a label, and so not on the order of the draws. */
export const draw = (seed, label) => createHash('sha256').update(`${seed}/${label}`).digest().readUInt32BE() / 2 ** 32;

/** Faults are dealt from shuffled decks, each kind as often as its `share`, so even a short run has a fair mix. */
export function drawSchedule(seed, count, kinds) {
  const deck = kinds.flatMap((kind) => Array(kind.share).fill(kind));
  const dealt = [];
  for (let round = 0; dealt.length < count; round++) {
    const places = deck.map((kind, card) => ({ kind, place: draw(seed, `deck ${round} ${card}`) }));
    dealt.push(...places.sort((a, b) => a.place - b.place).map(({ kind }) => kind));
  }
  return dealt.slice(0, count).map((kind, index) => ({
    kind,
    pick: draw(seed, `target ${index}`),
    afterMs: Math.floor(draw(seed, `after ${index}`) * 300),
    forMs: Math.floor(draw(seed, `for ${index}`) * 400),
  }));
}
