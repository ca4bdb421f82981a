import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BodyBytes } from '../../workers/models/protocols/body-bytes.ts';

test("each request's bytes are its JSON, whatever came before it", () => {
  const message = fc.constantFrom(
    { role: 'user', content: [{ text: 'é😀' }] },
    { role: 'user', content: [{ text: 'é😀', cache_control: {} }] },
    { content: [{ text: 'é😀' }], role: 'user' },
    { role: 'user', content: { 0: { text: 'é😀' } } },
    { role: 'assistant', content: [{ text: 'long '.repeat(100) }, null] },
  );
  const body = fc.record(
    { max_tokens: fc.constantFrom(1, 1, 1, 10), messages: fc.array(message, { maxLength: 4 }) },
    { noNullPrototype: true },
  );
  const property = fc.property(fc.array(body), (bodies) => {
    const bytes = new BodyBytes();
    for (const next of bodies) expect(bytes.of(structuredClone(next)).toString()).toBe(JSON.stringify(next));
  });
  fc.assert(property, { seed: 1 });
});
