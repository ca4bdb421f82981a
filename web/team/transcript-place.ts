// Where a reader is in a transcript. Only a window of turns is in the page, so the place is a turn and not a pixel.
import { type RefObject, useLayoutEffect, useReducer, useRef, useState } from 'react';
import type { Member } from '../data/team-log.ts';

/** How many turns the window moves by, and has while it follows the agent. */
export const STEP_TURNS = 40;
export const WINDOW_TURNS = 3 * STEP_TURNS;
const NEAR_END_PX = 60;

interface Held {
  /** The window's first turn. */
  first: number;
  /** The turn at the top of the view, and how far into it the view begins. */
  turn: number;
  offset: number;
}

interface Reading {
  /** Null while the view follows the agent. */
  held: Held | null;
  /** The parts that the reader has opened or closed. */
  choices: Map<string, boolean>;
}

/** A reading lasts as long as the browser's tab, and so outlasts its view and a reload. */
function recall(key: string): Reading {
  const stored = JSON.parse(sessionStorage.getItem(key) ?? '[null, []]') as [Held | null, [string, boolean][]];
  return { held: stored[0], choices: new Map(stored[1]) };
}

const remember = (key: string, { held, choices }: Reading): void =>
  sessionStorage.setItem(key, JSON.stringify([held, [...choices]]));

export interface Place {
  scroller: RefObject<HTMLDivElement | null>;
  first: number;
  /** The turn at the top of the view, unless that follows the agent. */
  turn?: number;
  choices: ReadonlyMap<string, boolean>;
  onScroll(): void;
  /** Opening a part also stops the view from following, which would move it out of sight. */
  choose(part: string, isOpen: boolean): void;
  /** Moves the window by so many turns, and leaves in place what is in view. */
  slide(turns: number): void;
  goTo(turn: number): void;
  follow(): void;
}

const turnsIn = (view: HTMLElement): HTMLElement[] => [...view.querySelectorAll<HTMLElement>('[data-turn]')];
const indexOf = (turn: HTMLElement): number => Number(turn.dataset.turn);

export function usePlace(teamId: string, member: Member): Place {
  const key = `muster.reading.${teamId}.${member.name}`;
  const [reading] = useState(() => recall(key));
  const [, draw] = useReducer((count: number) => count + 1, 0);
  const scroller = useRef<HTMLDivElement>(null);
  /** Where the held turn was last seen, and where this hook last put the view. */
  const seen = useRef<{ turnTop?: number; scrollTop?: number }>({});
  const latestFirst = Math.max(1, member.marks.last - STEP_TURNS + 1);
  const first = Math.min(reading.held?.first ?? latestFirst, latestFirst);

  useLayoutEffect(() => {
    const [view, { held }] = [scroller.current, reading];
    if (!view) return;
    const turnTop = held ? turnsIn(view).find((turn) => indexOf(turn) >= held.turn)?.offsetTop : view.scrollHeight;
    // Scrolling when nothing has moved would fight the reader's own.
    if (turnTop === undefined || turnTop === seen.current.turnTop) return;
    view.scrollTop = turnTop + (held?.offset ?? 0);
    seen.current = { turnTop, scrollTop: view.scrollTop };
  });

  function change(held: Held | null, turnTop?: number): void {
    const isSameWindow = held?.first === reading.held?.first;
    reading.held = held;
    remember(key, reading);
    seen.current = { turnTop };
    if (!isSameWindow || turnTop === undefined) draw();
  }

  function hold(from: number): void {
    const view = scroller.current;
    const top = view && turnsIn(view).find((turn) => turn.offsetTop + turn.offsetHeight > view.scrollTop);
    if (top) change({ first: from, turn: indexOf(top), offset: view.scrollTop - top.offsetTop }, top.offsetTop);
  }

  return {
    scroller,
    first,
    turn: reading.held?.turn,
    choices: reading.choices,
    onScroll() {
      const view = scroller.current;
      if (!view || view.scrollTop === seen.current.scrollTop || turnsIn(view).length === 0) return;
      const isAtEnd = view.scrollHeight - view.scrollTop - view.clientHeight < NEAR_END_PX;
      const isOnward = reading.held !== null || view.scrollTop > (seen.current.scrollTop ?? 0);
      if (isAtEnd && isOnward && first + WINDOW_TURNS > member.marks.last + 1) change(null, view.scrollHeight);
      else if (!isAtEnd) hold(first);
    },
    choose(part, isOpen) {
      reading.choices.set(part, isOpen);
      remember(key, reading);
      if (isOpen) hold(first);
    },
    slide: (turns) => hold(Math.max(1, first + turns)),
    goTo: (turn) => change({ first: Math.max(1, turn - STEP_TURNS), turn, offset: -40 }),
    follow: () => change(null),
  };
}
