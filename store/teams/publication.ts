import type { TeamTx } from '../team-tx.ts';

export interface Publication {
  revision: number;
  head: string;
  /** Whether `head` reached the user's repository. A team may have nowhere to publish to. */
  published: boolean;
  error: string | null;
}

export function recordPublication(tx: TeamTx, { revision, head, published, error }: Publication): void {
  if (revision <= tx.team.publishedRevision) return;
  tx.updateTeam({ publishedRevision: revision, publishError: error, publishedHead: published ? head : null });
  if (published || error) tx.emit('team.published', { head, published, error });
  tx.stale.status = true;
}
