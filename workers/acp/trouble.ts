// The protocol has no word for most of what goes wrong, so agents' messages have to be read.

import { z } from 'zod';
import { clip, withoutControls } from '../../schema/basics/text.ts';

const MESSAGE_CHARS = 2_000;
const AUTH_REQUIRED = -32_000;

/**
 * - `passing`: a usage limit or an outage, which ends by itself;
 * - `account`, `login`: a person has to pay, or give it a key;
 * - `crash`: its process ended or fell silent, which another try may mend;
 * - `lasting`: another try would end the same way.
 */
export type Cause = 'passing' | 'account' | 'login' | 'crash' | 'lasting';

/** Why an agent gave no answer. */
export class Trouble extends Error {
  override readonly cause: Cause;

  constructor(cause: Cause, message: string) {
    super(clip(withoutControls(message).trim(), MESSAGE_CHARS));
    this.cause = cause;
  }
}

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'), 'i');

const CAUSES: [Cause, RegExp][] = [
  ['account', anyOf(/credit balance|billing|insufficient.quota|payment required/)],
  [
    'passing',
    anyOf(/usage.?limit|rate.?limit|quota|too many requests|resource.exhausted|(hit|reached) your .{0,40}limit/),
  ],
  ['login', anyOf(/authenticat|unauthorized|invalid.{0,3}api.key|not logged in|\/login/, /(status|error)\W{1,3}401\b/)],
  [
    'passing',
    anyOf(
      /(status|error|code|rejected)\W{1,3}(408|429|5\d\d)\b|overloaded|high demand|server.error|unavailable/,
      /stream disconnected|connection (error|failed|refused|reset)|unable to connect|fetch failed|timed out|econn/,
    ),
  ],
];

/** `details` help to find the cause, and are not worth showing. */
export function troubleIn(message: string, details = ''): Trouble {
  const text = `${clip(message, MESSAGE_CHARS)} ${clip(details, MESSAGE_CHARS)}`;
  return new Trouble(CAUSES.find(([, pattern]) => pattern.test(text))?.[0] ?? 'lasting', message);
}

const ErrorData = z.union([
  z.string(),
  z.object({ message: z.string() }).transform(({ message }) => message),
  z.object({ details: z.string() }).transform(({ details }) => details),
]);

/** Of a JSON-RPC error. */
export function troubleOf({ code, message, data }: { code: number; message: string; data?: unknown }): Trouble {
  const said = [message.replace(/^Internal error(: |$)/, ''), ErrorData.safeParse(data).data];
  const text = said.filter(Boolean).join(': ') || message;
  return code === AUTH_REQUIRED && /auth|log.?in/i.test(text)
    ? new Trouble('login', text)
    : troubleIn(text, JSON.stringify(data));
}

/** Each must open the text, and be followed by what no sentence about such an error would have. */
const ERROR_OPENINGS = anyOf(
  /(api |stream |request )?error( ?\(?\d{3}\)?)?:|api error \(?\d{3}|unexpected status \d{3}|exceeded retry limit/,
  /stream disconnected before|failed to authenticate[.:]|please run \/login|credit balance is too low/,
  /you(['’]ve| have) (hit|reached|exceeded) your [^.\n]{0,40}(limit|quota)/,
  /(claude (ai )?)?((usage|rate) limit (reached|exceeded)|quota exceeded)( for |\s*([.:!|·,-]|$))/,
  /(invalid api key|not logged in|authentication required)\s*([.:!·,-]|$)/,
  /\{\s*("type":\s*"error",\s*)?"error":\s*\{/,
);

/** Whether what an agent gave as its answer is really its model endpoint's refusal. */
export function isErrorText(answer: string): boolean {
  return ERROR_OPENINGS.exec(answer.trim().slice(0, MESSAGE_CHARS))?.index === 0;
}
