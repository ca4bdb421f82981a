import { z } from 'zod';
import { namedObject } from './fields.ts';
import { clip } from './text.ts';

const STATUS_BY_CODE = {
  invalid_request: 400,
  invalid_repo: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  team_not_found: 404,
  agent_not_found: 404,
  task_not_found: 404,
  request_not_found: 404,
  token_not_found: 404,
  memory_not_found: 404,
  schedule_not_found: 404,
  trigger_not_found: 404,
  webhook_not_found: 404,
  name_taken: 409,
  team_active: 409,
  team_ended: 409,
  agent_ended: 409,
  wrong_recipient: 409,
  task_taken: 409,
  task_blocked: 409,
  task_closed: 409,
  task_unlanded: 409,
  task_unfinished: 409,
  nothing_to_revert: 409,
  already_reverted: 409,
  owner_busy: 409,
  dependency_cycle: 409,
  stale_version: 409,
  already_answered: 409,
  // No longer sent, but clients of release 0.1.0 may name it.
  sync_conflict: 409,
  limit_reached: 409,
  idempotency_mismatch: 409,
  too_large: 413,
  rate_limited: 429,
  too_many_streams: 429,
  internal: 500,
  unavailable: 503,
} as const;

export type ErrorCode = keyof typeof STATUS_BY_CODE;

/** A refusal whose message is fit to show to whoever asked: a client, a person or a model. */
export class MusterError extends Error {
  override readonly name = 'MusterError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, detail: string, options?: ErrorOptions) {
    super(detail, options);
    this.code = code;
  }

  get status(): (typeof STATUS_BY_CODE)[ErrorCode] {
    return STATUS_BY_CODE[this.code];
  }
}

/** A database or an archive is of a newer release than this one, or of a build whose migrations differ. */
export class IncompatibleData extends Error {
  override readonly name = 'IncompatibleData';
}

export const invalid = (detail: string): MusterError => new MusterError('invalid_request', detail);

export const Problem = namedObject('Problem', {
  type: z.string().describe('Always `about:blank`.'),
  title: z.string().describe('The name of the HTTP status.'),
  status: z.int().describe('The HTTP status.'),
  code: z
    .enum(Object.keys(STATUS_BY_CODE) as [ErrorCode])
    .describe('What went wrong, for programs to match on. A code never changes its meaning.'),
  detail: z.string().describe('The cause, for people. Its words may change.'),
});
export type Problem = z.infer<typeof Problem>;

/** The innermost cause: wrappers such as "fetch failed" or a query's text say nothing about what went wrong. */
export function rootCause(error: unknown): unknown {
  return error instanceof Error && error.cause !== undefined ? rootCause(error.cause) : error;
}

export function describeError(error: unknown): string {
  const cause = error instanceof MusterError ? error : rootCause(error);
  if (cause instanceof AggregateError && !cause.message) return describeError(cause.errors[0]);
  return cause instanceof Error ? cause.message : String(cause);
}

/** The `code` of a system or driver error, such as `ENOENT` or an SQLSTATE. */
export function systemCode(error: unknown): string | undefined {
  const cause = rootCause(error);
  return cause instanceof Error && 'code' in cause && typeof cause.code === 'string' ? cause.code : undefined;
}

/** A handler for `catch` that gives `value` for an error with one of these codes, and throws any other. */
export function ifCode<T>(codes: string[], value: T): (error: unknown) => T {
  return (error) => {
    if (codes.includes(systemCode(error) ?? '')) return value;
    throw error;
  };
}

/** One line that names each wrong field. Input past a size limit is `too_large`, the rest `invalid_request`. */
export function invalidInput({ issues }: z.ZodError): MusterError {
  const detail = issues
    .slice(0, 10)
    .map(({ path, message }) => `${path.length ? `${clip(path.join('.'), 100)}: ` : ''}${clip(message, 400)}`)
    .join('; ');
  const isTooLarge = issues.some((issue) => issue.code === 'too_big' && issue.origin === 'string');
  return new MusterError(isTooLarge ? 'too_large' : 'invalid_request', detail);
}

/** For an error that may be a schema's, whose own message is a page of JSON. */
export const describeInputError = (error: unknown): string =>
  error instanceof z.ZodError ? invalidInput(error).message : describeError(error);
