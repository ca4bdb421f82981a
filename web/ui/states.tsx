import { Component, type ComponentProps, type ReactNode, useEffect, useId, useRef } from 'react';
import { ApiError, isTransient } from '../../client/errors.ts';
import type { Query } from '../data/query.ts';
import { explainRefusal, inPageWords } from '../data/words.ts';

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

type Problem = Error | string;

export function Failure({ error }: { error: Problem | null | undefined }): ReactNode {
  return error && <Alert error={error} />;
}

/** In the page's words. Inside a form, it marks the fields that were refused, and goes to the first. */
function Alert({ error }: { error: Problem }): ReactNode {
  const own = useRef<HTMLParagraphElement>(null);
  const id = useId();
  useEffect(() => {
    const form = own.current?.closest('form');
    if (!form || !(error instanceof ApiError)) return;
    const fields = explainRefusal(error.message)
      .fields.map((name) => form.elements.namedItem(name))
      .filter((field) => field instanceof HTMLElement);
    const marks = Object.entries({ 'aria-invalid': 'true', 'aria-errormessage': id });
    for (const field of fields) {
      for (const [name, value] of marks) field.setAttribute(name, value);
      field.closest('details')?.setAttribute('open', '');
    }
    fields[0]?.focus();
    return () => {
      for (const field of fields) for (const [name] of marks) field.removeAttribute(name);
    };
  }, [error, id]);
  return (
    <p ref={own} id={id} className="notice bad" role="alert">
      {error instanceof ApiError
        ? explainRefusal(error.message).text
        : inPageWords(typeof error === 'string' ? error : error.message)}
    </p>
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
