import type { Team } from '../../schema/teams/team.ts';
import { askYesOrNo } from '../terminal/ask.ts';
import { note, printable, styled } from '../terminal/output.ts';
import type { WatchedTeam } from './answer-approvals.ts';

export const isStalledOnBase = ({ status, baseCheck, onRedBase }: Team): boolean =>
  status === 'stalled' && onRedBase === 'stop' && (baseCheck === 'failed' || baseCheck === 'could_not_run');

/** Asks whether a team that stopped for its base is to go on, and on a yes releases it. */
export async function offerToGoOn({ daemon, team, tree, signal }: WatchedTeam, { reason }: Team): Promise<boolean> {
  const ask = (): Promise<boolean> => {
    note(`\n${styled('yellow', printable(reason ?? ''))}`);
    return askYesOrNo('Go on anyway? Work that lands is marked unverified until verify passes.', signal);
  };
  const isYes = await (tree ? tree.aside(ask) : ask());
  signal.throwIfAborted();
  if (isYes) await daemon.call('updateTeam', { team, body: { onRedBase: 'land' }, signal });
  return isYes;
}
