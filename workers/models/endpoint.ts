export const PROVIDERS = ['anthropic', 'anthropic-compatible', 'openai'] as const;

/** Where the model is, and how to speak to it. */
export interface Endpoint {
  provider: (typeof PROVIDERS)[number];
  /** Absent for the vendor's own API. */
  baseUrl?: string;
  key?: string;
  /** Where the key comes from, or should. */
  keyVariable: string;
  /** For the `anthropic-version` header. */
  version?: string;
}

export function urlOf({ provider, baseUrl }: Endpoint): string {
  return baseUrl ?? (provider === 'openai' ? 'https://api.openai.com/v1' : 'https://api.anthropic.com');
}

/** Why no request can be made, if so. A server of one's own may need no key. */
export function keyProblem({ provider, baseUrl, key, keyVariable }: Endpoint): string | null {
  // Any other character cannot go in a header, and the error for that would quote the key.
  if (key && /[^\x20-\x7e]/.test(key))
    return `${keyVariable} holds a line break or a character outside ASCII, so it is not a key.`;
  if (key || (provider !== 'anthropic' && baseUrl)) return null;
  return provider === 'openai'
    ? 'There is no model key. Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs none.'
    : 'There is no model key. Set ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN.';
}
