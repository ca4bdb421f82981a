// On a live page, things move under a pointer that is about to click.
import {
  type KeyboardEvent,
  type MouseEvent,
  type ReactNode,
  useCallback,
  useEffect,
  useLayoutEffect,
  useRef,
  useState,
} from 'react';

/** Longer than a person takes to notice a change and hold back. */
const STEADY_MS = 800;
const LOOK_MS = 100;

interface Place {
  inWindow: string;
  inPage: string;
}

function placeOf(element: Element): Place {
  const { top, left, height } = element.getBoundingClientRect();
  const rounded = (...lengths: number[]): string => lengths.map(Math.round).join();
  return {
    inWindow: rounded(top, left, height),
    // A page that gets shorter scrolls by itself.
    inPage: rounded(top + scrollY, left + scrollX, height, document.documentElement.scrollHeight),
  };
}

/** A person's scrolling changes only the first, and a change that the browser makes up for only the second. */
const hasMoved = (from: Place, to: Place): boolean => from.inWindow !== to.inWindow && from.inPage !== to.inPage;

/**
 * Lets its buttons and choices take only what was meant for them: nothing just after it has appeared or moved, and never
 * the second half of a double-click or a key that is held down. `children` shows the first with `aria-disabled`.
 */
export function Steady({ children }: { children(isSteady: boolean): ReactNode }): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const last = useRef<{ place: Place; movedAt: number }>(null);
  const [isSteady, setIsSteady] = useState(false);

  const look = useCallback((): boolean => {
    if (!box.current) return false;
    const [place, now, before] = [placeOf(box.current), performance.now(), last.current];
    const movedAt = !before || document.hidden || hasMoved(before.place, place) ? now : before.movedAt;
    last.current = { place, movedAt };
    setIsSteady(now - movedAt >= STEADY_MS);
    return now - movedAt >= STEADY_MS;
  }, []);
  useLayoutEffect(() => void look());
  useEffect(() => {
    const timer = setInterval(look, LOOK_MS);
    return () => clearInterval(timer);
  }, [look]);

  const onClick = (event: MouseEvent): void => {
    const control = (event.target as Element).closest('[aria-disabled]');
    if (!control || (look() && (event.detail < 2 || control.tagName !== 'BUTTON'))) return;
    event.preventDefault();
    event.stopPropagation();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const { repeat, key, target } = event;
    const presses =
      key === 'Enter'
        ? !(target instanceof HTMLTextAreaElement)
        : key === ' ' && (target as Element).matches('[aria-disabled]');
    if (repeat && presses) event.preventDefault();
  };
  return (
    <div ref={box} onClickCapture={onClick} onKeyDownCapture={onKeyDown}>
      {children(isSteady)}
    </div>
  );
}
