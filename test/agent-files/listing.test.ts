import { expect, test } from 'vitest';
import { listTypes } from '../../prompts/type-listing.ts';

const types = (count) =>
  Array.from({ length: count }, (_, index) => ({
    name: `specialist-${index}`,
    description: 'Does\nthings. '.repeat(200),
  }));

test.each([
  [1, /^- specialist-0: Does things\./],
  [100, /^- specialist-99: Does things\./],
  [400, /^- specialist-399$/],
  [1_000, /^- and \d+ more$/],
])('a list of %i types stays within its bound, and gives up descriptions before names', (count, lastLine) => {
  const listing = listTypes(types(count));
  expect(listing.length).toBeLessThanOrEqual(8_000);
  expect(listing.split('\n').at(-1)).toMatch(lastLine);
});
