import type { Team } from '../schema/team.ts';
import { counted } from '../schema/text.ts';
import { dollars } from './format.ts';

export function whereTheWorkIs({ head, base, branch, verified }: Team): string {
  if (head === base) return 'Nothing landed.';
  return `The work is on ${branch}${verified ? ', where verify passes' : ', not verified'}.`;
}

export function summaryOf(team: Team): string {
  const { status, turns, costUsd } = team;
  return `${status[0]?.toUpperCase()}${status.slice(1)} after ${counted(turns, 'turn')}, for ${dollars(costUsd)}. ${whereTheWorkIs(team)}`;
}
