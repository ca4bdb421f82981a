import { Component, type ComponentProps, type ReactNode } from 'react';
import { isTransient } from '../../client/errors.ts';
import type { Query } from '../data/query.ts';

export function Empty({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <div className="state">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function EmptyPanel(props: ComponentProps<typeof Empty>): ReactNode {
  return (
    <div className="panel">
      <Empty {...props} />
    </div>
  );
}

export function Loading({ what }: { what: string }): ReactNode {
  return (
    <div className="state loading" role="status">
      <span className="spinner" />
      <p>{what}…</p>
    </div>
  );
}

export function Failure({ error }: { error: Error | string | null | undefined }): ReactNode {
  return (
    error && (
      <p className="notice bad" role="alert">
        {typeof error === 'string' ? error : error.message}
      </p>
    )
  );
}

interface LoadedProps<T> {
  query: Query<T>;
  what: string;
  children(value: T): ReactNode;
}

export function Loaded<T>({ query: { value, error }, what, children }: LoadedProps<T>): ReactNode {
  const problem =
    error && `Could not load ${what}${isTransient(error) ? ', and will try again' : ''}. ${error.message}`;
  return (
    <>
      <Failure error={problem} />
      {value === undefined ? !error && <Loading what={`Loading ${what}`} /> : children(value)}
    </>
  );
}

/** Keeps a fault in one view from blanking the whole page. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    const { error } = this.state;
    return error ? <Failure error={`This view could not be drawn. ${error.message}`} /> : this.props.children;
  }
}
