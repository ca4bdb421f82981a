import type { Team } from '../../schema/teams/team.ts';
import { askYesOrNo } from '../ask.ts';
import { note, printable, styled } from '../terminal.ts';
import type { Attendance } from './attendant.ts';

export const isStalledOnBase = ({ status, baseCheck, onRedBase }: Team): boolean =>
  status === 'stalled' && onRedBase === 'stop' && (baseCheck === 'failed' || baseCheck === 'could_not_run');

/** Asks whether a team that stopped for its base is to go on, and on a yes releases it. */
export async function offerToGoOn({ link, team, tree, signal }: Attendance, { reason }: Team): Promise<boolean> {
  const ask = (): Promise<boolean> => {
    note(`\n${styled('yellow', printable(reason ?? ''))}`);
    return askYesOrNo('Go on anyway? Work that lands is marked unverified until verify passes.', signal);
  };
  const isYes = await (tree ? tree.aside(ask) : ask());
  signal.throwIfAborted();
  if (isYes) await link.call('updateTeam', { team, body: { onRedBase: 'land' }, signal });
  return isYes;
}
