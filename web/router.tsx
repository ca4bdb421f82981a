import { type MouseEvent, type ReactNode, useSyncExternalStore } from 'react';

function subscribe(onChange: () => void): () => void {
  addEventListener('popstate', onChange);
  return () => removeEventListener('popstate', onChange);
}

/** The path's segments. Names and ids have no character that needs escaping. */
export function usePath(): string[] {
  return useSyncExternalStore(subscribe, () => location.pathname)
    .split('/')
    .filter(Boolean);
}

export function navigate(to: string): void {
  // A link to a place in the page leads there again, however far the reader has scrolled since.
  if (to !== location.pathname + location.search + location.hash) history.pushState(null, '', to);
  else if (!location.hash) return;
  dispatchEvent(new PopStateEvent('popstate'));
  scrollTo(0, 0);
  // If the link has gone with its page, the keyboard goes on from the new content.
  requestAnimationFrame(() => {
    if (document.activeElement === document.body) document.querySelector('main')?.focus({ preventScroll: true });
  });
}

export const teamPath = (team: string, ...rest: string[]): string =>
  `/${['teams', team, ...rest].filter(Boolean).map(encodeURIComponent).join('/')}`;

interface LinkProps {
  to: string;
  className?: string;
  isCurrent?: boolean;
  shortcut?: string;
  children: ReactNode;
}

export function Link({ to, className, isCurrent, shortcut, children }: LinkProps): ReactNode {
  const onClick = (event: MouseEvent): void => {
    // These ask the browser for a new tab, a new window or a download.
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(to);
  };
  return (
    <a
      href={to}
      className={className}
      aria-current={isCurrent ? 'page' : undefined}
      aria-keyshortcuts={shortcut}
      onClick={onClick}
    >
      {children}
    </a>
  );
}
