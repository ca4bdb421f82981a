import { type ReactNode, type SyntheticEvent, useState } from 'react';

interface DisclosureProps {
  summary: ReactNode;
  className?: string;
  id?: string;
  /** Applies until a person opens or closes it. */
  startsOpen?: boolean;
  onChoose?(isOpen: boolean): void;
  children: ReactNode;
}

/** Its content is in the page only while it is open. */
export function Disclosure({
  summary,
  className,
  id,
  startsOpen = false,
  onChoose,
  children,
}: DisclosureProps): ReactNode {
  const [choice, setChoice] = useState<boolean>();
  const isOpen = choice ?? startsOpen;
  const onToggle = ({ currentTarget: { open } }: SyntheticEvent<HTMLDetailsElement>): void => {
    if (open === isOpen) return;
    setChoice(open);
    onChoose?.(open);
  };
  return (
    <details id={id} className={className} open={isOpen} onToggle={onToggle}>
      <summary>{summary}</summary>
      {isOpen && children}
    </details>
  );
}
