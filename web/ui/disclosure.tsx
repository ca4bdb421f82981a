import { type ReactNode, useState } from 'react';

interface DisclosureProps {
  summary: ReactNode;
  className?: string;
  id?: string;
  /** Applies until a person opens or closes it. */
  startsOpen?: boolean;
  children: ReactNode;
}

/** Its content is in the page only while it is open. */
export function Disclosure({ summary, className, id, startsOpen = false, children }: DisclosureProps): ReactNode {
  const [choice, setChoice] = useState<boolean>();
  const isOpen = choice ?? startsOpen;
  return (
    <details
      id={id}
      className={className}
      open={isOpen}
      onToggle={({ currentTarget }) => currentTarget.open !== isOpen && setChoice(currentTarget.open)}
    >
      <summary>{summary}</summary>
      {isOpen && children}
    </details>
  );
}
