// An address names a reply by its step, as people count. `#turn-N` names any turn by the API's index.
import { useEffect, useEffectEvent, useState } from 'react';
import type { Member } from '../data/team-log.ts';
import { teamPath } from '../router.tsx';
import type { Place } from './transcript-place.ts';

export interface Anchor {
  kind: 'step' | 'turn';
  number: number;
}

export const hashOf = ({ kind, number }: Anchor): string => `#${kind}-${number}`;

export const stepPath = (team: string, agent: string, step: number): string =>
  teamPath(team, 'agents', agent) + hashOf({ kind: 'step', number: step });

function anchorIn(hash: string): Anchor | null {
  const [, kind, number] = /^#(step|turn)-([1-9]\d{0,8})$/.exec(hash) ?? [];
  return kind === 'step' || kind === 'turn' ? { kind, number: Number(number) } : null;
}

/** A step that has not been taken is past every turn. */
export const turnOf = ({ kind, number }: Anchor, { replies }: Member): number =>
  kind === 'turn' ? number : (replies[number - 1]?.index ?? Number.POSITIVE_INFINITY);

/** The tab's own address names no agent, so a reload would show the first one in place of this. */
export function useAgentInAddress(team: string, agent: string): void {
  useEffect(() => {
    if (location.pathname === teamPath(team, 'agents'))
      history.replaceState(history.state, '', teamPath(team, 'agents', agent) + location.hash);
  });
}

/** The browser keeps this with its entry in the history, through a reload too. */
const VISITED = 'visited';

/**
 * What the address names. The view goes there at each link that is followed, but not at a reload, by when the reader may
 * have moved on. `mark` is for a turn that is in view already.
 */
export function useAnchor(path: string, member: Member, place: Place): [Anchor | null, mark: (to: Anchor) => void] {
  const [anchor, setAnchor] = useState<Anchor | null>(null);
  const onAddress = useEffectEvent((isVisited: boolean): void => {
    const named = anchorIn(location.hash);
    setAnchor(named);
    if (!named) return;
    history.replaceState(VISITED, '');
    const turn = turnOf(named, member);
    if (!isVisited && Number.isFinite(turn)) place.goTo(turn);
    // After the router has put the page at its top.
    requestAnimationFrame(() => place.scroller.current?.scrollIntoView({ block: 'nearest' }));
  });
  useEffect(() => {
    const onLink = (): void => onAddress(false);
    onAddress(history.state === VISITED);
    addEventListener('popstate', onLink);
    return () => removeEventListener('popstate', onLink);
  }, []);
  function mark(to: Anchor): void {
    history.replaceState(VISITED, '', path + hashOf(to));
    setAnchor(to);
  }
  return [anchor, mark];
}
