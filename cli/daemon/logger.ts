import pino, { type Logger } from 'pino';
import { describeError, rootCause, systemCode } from '../../schema/basics/errors.ts';
import { writeError } from '../terminal/output.ts';

/** JSON lines on standard error. An error is logged by its cause, since a query's own message quotes its values. */
export function createLogger(level: string): Logger {
  const err = (error: unknown): object => {
    const cause = rootCause(error);
    return {
      message: describeError(error),
      code: systemCode(error),
      stack: cause instanceof Error ? cause.stack : undefined,
    };
  };
  return pino({ level, serializers: { err }, timestamp: pino.stdTimeFunctions.isoTime }, { write: writeError });
}
