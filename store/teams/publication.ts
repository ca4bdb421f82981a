import type { TeamRow } from '../../schema/tables/index.ts';
import type { TeamTx } from '../team-tx.ts';
import { isVerified } from '../views.ts';

/** A head that `verify` has not passed stays off the remote, unless the team has chosen to check only at its end. */
export function mayPush(team: TeamRow): boolean {
  const { verify, verifyOn } = team.settings;
  return verify === null || isVerified(team) || (verifyOn === 'end' && team.wasGreen);
}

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
