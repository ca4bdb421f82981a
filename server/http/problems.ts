import { STATUS_CODES } from 'node:http';
import type { Logger } from 'pino';
import { describeError, MusterError, type Problem } from '../../schema/basics/errors.ts';
import { isOutage } from '../../store/database/outage.ts';
import { RateLimited } from '../access/rate.ts';

/** The one place where errors become answers. What was not meant for a client is logged, and not shown. */
export function toProblem(error: unknown, log: Logger): Problem {
  if (!(error instanceof MusterError)) log.error({ err: error }, 'a request failed');
  const { status, code, message } = error instanceof MusterError ? error : explain(error);
  return { type: 'about:blank', title: STATUS_CODES[status] ?? 'Error', status, code, detail: message };
}

function explain(error: unknown): MusterError {
  return isOutage(error)
    ? new MusterError('unavailable', `Muster cannot do this for now: ${describeError(error)}`)
    : new MusterError('internal', "Something went wrong in Muster. The server's log has the details.");
}

export function problemHeaders(error: unknown, challenge = 'Bearer'): Record<string, string> {
  return {
    'content-type': 'application/problem+json',
    ...(error instanceof MusterError && error.status === 401 && { 'www-authenticate': challenge }),
    ...(error instanceof RateLimited && { 'retry-after': String(error.retryAfterSeconds) }),
  };
}

export function problemResponse(error: unknown, log: Logger, challenge?: string): Response {
  const problem = toProblem(error, log);
  return new Response(JSON.stringify(problem), { status: problem.status, headers: problemHeaders(error, challenge) });
}
