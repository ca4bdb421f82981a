import { type ReactNode, useState } from 'react';

const KEY = 'muster.theme';

/** Until a person chooses, the system's theme applies. */
export function restoreTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? 'system';
}

export function ThemeSwitch(): ReactNode {
  const [theme, setTheme] = useState(document.documentElement.dataset.theme);
  const choose = (chosen: string): void => {
    localStorage.setItem(KEY, chosen);
    restoreTheme();
    setTheme(chosen);
  };
  return (
    <select className="plain" aria-label="Theme" value={theme} onChange={({ target }) => choose(target.value)}>
      <option value="system">System theme</option>
      <option value="light">Light theme</option>
      <option value="dark">Dark theme</option>
    </select>
  );
}
