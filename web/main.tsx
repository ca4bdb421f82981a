import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { App } from './app.tsx';
import { watchSession } from './data/session.ts';
import { ignoreStrayClicks } from './ui/double-click.ts';
import { restoreTheme } from './ui/theme.tsx';

restoreTheme();
watchSession();
ignoreStrayClicks();
createRoot(document.getElementById('app') as HTMLElement).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
