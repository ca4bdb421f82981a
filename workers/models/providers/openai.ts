import { chatBody } from '../protocols/chat-completions/body.ts';
import { plainPrompt } from '../protocols/plain-prompt.ts';
import type { Provider } from './provider.ts';

/** OpenAI, or any server that speaks chat completions. */
export const openai: Provider = {
  name: 'openai',
  vendor: 'openai',
  api: 'chat-completions API',
  urlVariable: 'OPENAI_BASE_URL',
  defaultUrl: 'https://api.openai.com/v1',
  keyVariables: ['OPENAI_API_KEY'],
  alwaysNeedsKey: false,
  servesClaude: 'never',
  hasWebSearch: false,
  body: (prompt, table, url) => chatBody(plainPrompt(prompt, table), table, url),
  connect: async (address) => (await import('../protocols/chat-completions/send.ts')).connect(address),
};
