import { messagesBody } from '../protocols/messages/body.ts';
import { plainPrompt } from '../protocols/plain-prompt.ts';
import type { Provider } from './provider.ts';

const WIDELY_KNOWN_VERSION = '2023-06-01';

/** A gateway, or another vendor's server, that speaks the Messages API. */
export const anthropicCompatible: Provider = {
  name: 'anthropic-compatible',
  vendor: 'anthropic',
  api: 'Messages API',
  urlVariable: 'ANTHROPIC_BASE_URL',
  defaultUrl: null,
  keyVariables: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'],
  alwaysNeedsKey: false,
  servesClaude: 'as-main-model',
  hasWebSearch: false,
  mayBreakSignatures: true,
  body: (prompt, table) => messagesBody(plainPrompt(prompt, table), table),
  async connect({ url, key = 'none', version = WIDELY_KNOWN_VERSION }) {
    const { connect } = await import('../protocols/messages/send.ts');
    return connect({ url, key, version }, { headers: { 'x-api-key': key }, leavesAtStop: true });
  },
};
