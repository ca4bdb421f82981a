import type { Problem } from '../schema/basics/errors.ts';

/** The server refused a request. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  readonly problem: Problem;

  constructor(problem: Problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

/** No answer came. The request may or may not have taken effect. */
export class ConnectionError extends Error {
  override readonly name = 'ConnectionError';
}

/** Whether the same request may succeed later. */
export const isTransient = (error: unknown): error is ApiError | ConnectionError =>
  error instanceof ConnectionError ||
  (error instanceof ApiError && (error.problem.status === 429 || error.problem.status >= 500));
