import type { Store } from '../store/store.ts';
import type { Layout } from '../workspace/layout.ts';
import type { Environment } from '../workspace/program.ts';
import type { Feeds } from './stream/feed.ts';

export interface Services {
  store: Store;
  layout: Layout;
  feeds: Feeds;
  token: string;
  /** The server's own environment, for git's credentials and identity. Only the server talks to a source. */
  userEnv: Environment;
  /** The server's personal Claude Code folder. */
  claudeDir: string;
  /** The server is shutting down, so long answers should end. */
  closing: AbortSignal;
}
