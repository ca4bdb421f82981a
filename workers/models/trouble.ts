import { describeError } from '../../schema/errors.ts';
import { clip, withoutCredentials } from '../../schema/text.ts';
import type { ModelError } from './model.ts';

export type Trouble = Omit<ModelError, 'ok' | 'spent'>;

/** An endpoint's error. One in mid-stream has no status. */
export interface Refusal {
  status?: number;
  type?: string | null;
  code?: string | null;
  message: string;
  headers?: Headers;
}

export interface Asked {
  url: string;
  /** What should be at `url`. */
  api: string;
  keyVariable: string;
  model: string;
}

const STATUS_BY_TYPE = new Map([
  ['invalid_request_error', 400],
  ['authentication_error', 401],
  ['billing_error', 402],
  ['permission_error', 403],
  ['not_found_error', 404],
  ['request_too_large', 413],
  ['rate_limit_error', 429],
  ['rate_limit_exceeded', 429],
  ['overloaded_error', 529],
]);

/** No two vendors say it alike, and few give a code. */
const OVERFLOW = new RegExp(
  [
    '(prompt|input)( is)? too long',
    'context.(length|window|size).exceeded',
    'exceed(s|ed)?.(the )?(\\w+ ){0,3}context.(length|window|size|limit)',
    'maximum (context|prompt|model) length',
    "context length is only|longer than the model's context",
    'input token count.{0,40}exceeds',
    'exceeded model token limit',
  ].join('|'),
  'i',
);
const SPEND_LIMIT = /spend_limit_reached|insufficient_quota|reached your specified/i;

export function noReply(error: unknown, { url }: Asked): Trouble {
  const message = withoutCredentials(`No reply from the model at ${url}: ${describeError(error)}`);
  return { message, cause: 'other', retryable: true };
}

export function classify(refusal: Refusal, { url, api, keyVariable, model }: Asked): Trouble {
  const { type, code, headers } = refusal;
  const status = refusal.status ?? STATUS_BY_TYPE.get(code ?? '') ?? STATUS_BY_TYPE.get(type ?? '') ?? 500;
  const said = `${[refusal.status, type].filter(Boolean).join(' ') || 'an error'}: ${clip(refusal.message, 500)}`;
  const final = (message: string): Trouble => ({ message, cause: 'other', retryable: false });
  if (status === 401) return final(`The model's API refused the key (${said}). Check ${keyVariable}.`);
  if (status === 404)
    return final(
      `The API at ${withoutCredentials(url)} does not know the model "${model}", or is no ${api} (${said}).`,
    );

  const message = `The model's API answered ${said}`;
  const words = `${type} ${code} ${clip(refusal.message, 2_000)}`;
  if (SPEND_LIMIT.test(words)) return final(message);
  const isRateLimit = status === 429 || status === 529;
  if (status === 413 || (!isRateLimit && OVERFLOW.test(words))) return { message, cause: 'overflow', retryable: false };
  return {
    message,
    cause: isRateLimit ? 'rate-limit' : 'other',
    retryable: (status >= 500 || [408, 409, 429].includes(status)) && headers?.get('x-should-retry') !== 'false',
    retryAfterMs: retryAfter(headers),
  };
}

function retryAfter(headers: Headers | undefined): number | undefined {
  const header = headers?.get('retry-after') ?? '';
  const readings = [
    Number.parseFloat(headers?.get('retry-after-ms') ?? ''),
    Number(header || Number.NaN) * 1_000,
    Date.parse(header) - Date.now(),
  ];
  return readings.find((ms) => ms >= 0);
}
