import type { KeyboardEvent, ReactNode, SyntheticEvent } from 'react';

interface FormProps {
  className?: string;
  label: string;
  /** `button` is the value of the button that was pressed. */
  onSubmit(fields: FormData, button: string | undefined): void;
  children: ReactNode;
}

/** Keeps what was typed when a request fails. Ctrl-Enter submits it from any field, unless it offers a choice. */
export function Form({ className, label, onSubmit, children }: FormProps): ReactNode {
  const submit = (event: SyntheticEvent<HTMLFormElement, SubmitEvent>): void => {
    event.preventDefault();
    const { currentTarget: form, nativeEvent } = event;
    onSubmit(new FormData(form), nativeEvent.submitter?.getAttribute('value') ?? undefined);
  };
  const onKeyDown = (event: KeyboardEvent<HTMLFormElement>): void => {
    if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    const buttons = event.currentTarget.querySelectorAll<HTMLButtonElement>('button[type=submit]');
    if (buttons.length === 1) buttons[0]?.click();
  };
  return (
    <form className={className} aria-label={label} onSubmit={submit} onKeyDown={onKeyDown}>
      {children}
    </form>
  );
}

export function Field({ label, hint, children }: { label: string; hint?: string; children: ReactNode }): ReactNode {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child.
    <label className="field">
      <span>{label}</span>
      {children}
      {hint && <small>{hint}</small>}
    </label>
  );
}

/** Undefined when it was left blank. */
export const textIn = (fields: FormData, name: string): string | undefined =>
  String(fields.get(name) ?? '').trim() || undefined;
