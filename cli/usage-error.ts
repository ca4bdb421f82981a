/** The command line or the environment is wrong. The process exits with status 2. */
export class UsageError extends Error {}
