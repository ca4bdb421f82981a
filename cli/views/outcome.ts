import { counted } from '../../schema/basics/text.ts';
import type { Team } from '../../schema/teams/team.ts';
import { dollars } from '../terminal/format.ts';

export function whereTheWorkIs({ head, base, branch, verified }: Team): string {
  if (head === base) return 'Nothing landed.';
  return `The work is on ${branch}${verified ? ', where verify passes' : ', not verified'}.`;
}

/** It was asked to push, and has landed work that is not on the remote. */
export const lacksPush = ({ push, pushed, head, base }: Team): boolean => push && !pushed && head !== base;

export function summaryOf(team: Team): string {
  const { status, turns, costUsd } = team;
  return `${status[0]?.toUpperCase()}${status.slice(1)} after ${counted(turns, 'turn')}, for ${dollars(costUsd)}. ${whereTheWorkIs(team)}`;
}
