import { expect, test } from 'vitest';
import { providerFor, requestWith, user } from '../support/asking.ts';

// Stored transcripts hold these marks, and a thought whose mark no longer matches is dropped in silence.
test.each([
  ['anthropic', undefined, 'claude-opus-5-6', ''],
  ['anthropic-compatible', 'https://gateway.example/api', 'vendor/model', 'via:c3e849f3d2e4:'],
  ['openai', undefined, 'model', 'via:a1e4654fb0a9:'],
])('%s takes back the thinking that an earlier release stored for it', (provider, url, model, origin) => {
  const { bodyOf } = providerFor({ MUSTER_PROVIDER: provider, ANTHROPIC_BASE_URL: url });
  const sentWith = (signature) => {
    const turns = [user('Hello'), { role: 'assistant', content: [{ type: 'thinking', thinking: 'Hmm.', signature }] }];
    return JSON.stringify(bodyOf(requestWith({ model, turns })));
  };
  expect(sentWith(`${origin}reasoning`)).toContain('Hmm.');
  expect(sentWith('via:000000000000:reasoning')).not.toContain('Hmm.');
});
