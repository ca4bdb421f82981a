import { STATUS_CODES } from 'node:http';
import type { Logger } from 'pino';
import { describeError, MusterError, type Problem } from '../schema/errors.ts';
import { isOutage } from '../store/outage.ts';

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

export function problemResponse(problem: Problem, challenge = 'Bearer'): Response {
  const headers = {
    'content-type': 'application/problem+json',
    ...(problem.status === 401 && { 'www-authenticate': challenge }),
  };
  return new Response(JSON.stringify(problem), { status: problem.status, headers });
}
