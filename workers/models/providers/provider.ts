import type { ModelTable } from '../../../schema/models/model-table.ts';
import type { ModelProvider, Prompt } from '../model.ts';
import type { Address, Send } from '../protocols/attempt.ts';
import type { RequestBody } from '../protocols/body-bytes.ts';

/** All that sets one kind of endpoint apart. No other code asks which provider it has. */
export interface Provider extends Pick<ModelProvider, 'vendor' | 'hasWebSearch'> {
  /** For `MUSTER_PROVIDER`. Stored thinking is marked with it, so it never changes. */
  name: string;
  /** What an error calls its protocol. */
  api: string;
  urlVariable: string;
  /** Null if `urlVariable` must be set. */
  defaultUrl: string | null;
  /** The first that is set is used. */
  keyVariables: [string, ...string[]];
  /** If not, only `defaultUrl` does, since a server of one's own may take none. */
  alwaysNeedsKey: boolean;
  /** Whether `opus` and the like can be asked for. `as-main-model`: unless the main model is of another kind. */
  servesClaude: 'always' | 'as-main-model' | 'never';
  /** Its replies have usable call ids, a true stop reason and a count of tokens. Those of the others are repaired. */
  sendsSoundReplies?: true;
  /** Its thinking is stored as it came. That of the others is marked, so that it goes back only to its origin. */
  keepsThinkingUnmarked?: true;
  /** It may rewrite requests, which breaks the signatures of thinking blocks. */
  mayBreakSignatures?: true;
  body(prompt: Prompt, table: ModelTable, url: string): RequestBody;
  /** Called with the first request. An SDK takes a while to load, so import it here. */
  connect(address: Address): Promise<Send>;
}

/** A provider, as this installation has set it up. */
export interface Endpoint extends Address {
  provider: Provider;
  needsKey: boolean;
  /** Where the key comes from, or should. */
  keyVariable: string;
}

/** Why no request can be made, if so. */
export function keyProblem({ provider, needsKey, key, keyVariable }: Endpoint): string | null {
  // Any other character cannot go in a header, and the error for that would quote the key.
  if (key && /[^\x20-\x7e]/.test(key))
    return `${keyVariable} holds a line break or a character outside ASCII, so it is not a key.`;
  if (key || !needsKey) return null;
  const otherwise = provider.alwaysNeedsKey ? '' : `, or ${provider.urlVariable} for a server that needs none`;
  return `There is no model key. Set ${provider.keyVariables.join(' or ')}${otherwise}.`;
}
