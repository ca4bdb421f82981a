import type { Spending } from '../../schema/basics/usage.ts';
import type { StepRequest } from '../../schema/models/context.ts';
import type { ModelTable } from '../../schema/models/model-table.ts';
import type { Block } from '../../schema/models/transcript.ts';

/** All that decides a request's body. */
export interface Prompt extends StepRequest {
  /** Lets the model search the web, where the provider `hasWebSearch`. At most one list may have entries. */
  webSearch?: { allowedDomains?: string[]; blockedDomains?: string[]; maxUses: number };
  /** It is no agent's step, so the model is not asked to think. */
  isBackground?: true;
}

export interface ModelRequest extends Prompt {
  signal: AbortSignal;
  /** The response has begun, so what the request writes to the cache can be read. */
  onBegin(): void;
  onText(text: string): void;
}

export interface Reply {
  ok: true;
  content: Block[];
  /** A call's input was not a whole JSON object, and is empty in `content`. */
  hasBrokenCall: boolean;
  /** The tool that its text calls, where the server has not made a call of that. */
  calledInText?: string;
  /** Open-ended: the API adds reasons. */
  stopReason: string;
  /** Why the model refused, where it says. */
  stopDetail: string | null;
  spent: Spending;
}

export interface ModelError {
  ok: false;
  message: string;
  /**
   * `overflow`: the prompt is too long. `rate-limit`: the endpoint wants fewer requests, from everyone. `account`: no
   * money is left. `key`: it is missing or refused. `access`: this model is not to be had at this address.
   */
  cause: 'overflow' | 'rate-limit' | 'account' | 'key' | 'access' | 'other';
  /** The endpoint was reached, and has said that it does not serve this model. */
  lacksModel?: true;
  /** The refusal speaks of an image, or gives no cause that is known. */
  blamesImage?: 'plainly' | 'perhaps';
  /** It may pass by itself. */
  retryable: boolean;
  retryAfterMs?: number;
  /** The reply began, and was lost with no word from the endpoint, so it may have cost more than `spent`. */
  isCutOff?: boolean;
  spent: Spending;
}

export interface ModelProvider {
  /** Whose API it speaks, for traces. */
  vendor: string;
  /** Differs once the installation has moved to another provider or host. */
  endpointId: string;
  table: ModelTable;
  hasWebSearch: boolean;
  /** It has a key, or needs none. */
  hasKey: boolean;
  servesOnlyClaude: boolean;
  /** The JSON that `reply` sends. */
  bodyOf(prompt: Prompt): object;
  /** Makes one attempt. It reports failure as a value, and throws only when `signal` aborts. */
  reply(request: ModelRequest): Promise<Reply | ModelError>;
}

/** What to tell a person of a reply that has `calledInText`. */
export const callInTextAdvice = (model: string): string =>
  `${model} wrote a tool call as text, which its server did not parse. vLLM needs --enable-auto-tool-choice and the model's --tool-call-parser, llama.cpp needs --jinja, and Ollama and LM Studio need a model whose template has tools.`;
