import { Fragment, type ReactNode } from 'react';

interface PanelProps {
  title: string;
  /** Stands at the far end of the heading. */
  aside?: ReactNode;
  children: ReactNode;
}

export function Panel({ title, aside, children }: PanelProps): ReactNode {
  return (
    <section className="panel" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

/** Named values. Those that are missing are left out. */
export function Facts({ of }: { of: Record<string, ReactNode> }): ReactNode {
  const given = Object.entries(of).filter(([, value]) => value || value === 0);
  return (
    <dl className="facts">
      {given.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}
