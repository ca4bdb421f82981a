import type { Endpoint } from './endpoint.ts';
import type { Use } from './processes.ts';

/** A product that can run a lead on a repository, so that the same scripts measure Muster and a peer. */
export interface Contender {
  endpoint: Endpoint;
  /** How its model names a file of the repository. */
  pathOf(file: string): string;
  /** Resolves when the lead and all that it started have finished. */
  run(prompt: string): Promise<void>;
  /** CPU includes the database and the queue. Memory does not. */
  use(): Use;
}
