import { type ReactNode, useEffect, useState } from 'react';

const SAID_MS = 2_000;

/** A page that is served over plain HTTP from another machine has no `navigator.clipboard`. */
async function copy(text: string, button: HTMLElement): Promise<void> {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  const source = Object.assign(document.createElement('textarea'), { value: text, className: 'copy-source' });
  // Beside the button, since nothing outside an open dialog can be selected.
  button.after(source);
  source.select();
  const isCopied = document.execCommand('copy');
  source.remove();
  button.focus();
  if (!isCopied) throw new Error('The browser refused to copy.');
}

export function CopyButton({ text, label = 'Copy' }: { text: string; label?: string }): ReactNode {
  const [outcome, setOutcome] = useState<string>();
  useEffect(() => {
    if (!outcome) return;
    const timer = setTimeout(() => setOutcome(undefined), SAID_MS);
    return () => clearTimeout(timer);
  }, [outcome]);
  return (
    <button
      type="button"
      className="small"
      aria-live="polite"
      onClick={({ currentTarget }) =>
        copy(text, currentTarget).then(
          () => setOutcome('Copied'),
          () => setOutcome('Could not copy'),
        )
      }
    >
      {outcome ?? label}
    </button>
  );
}

/** A command for the reader's own terminal. */
export function CopyableCommand({ command, label }: { command: string; label?: string }): ReactNode {
  return (
    <div className="copyable">
      <div className="code command grow">{command}</div>
      <CopyButton text={command} label={label} />
    </div>
  );
}
