import { type ReactNode, useId, useState } from 'react';
import type { Operation, Request, ResponseOf } from '../../client/index.ts';
import { useMay } from '../data/access.tsx';
import { type Action, useAction } from '../data/action.ts';
import { Form } from './form.tsx';
import { Failure } from './states.tsx';

const open = (dialog: HTMLDialogElement | null): void => void (dialog?.open || dialog?.showModal());

interface DialogProps {
  title: string;
  /** What its button says. */
  confirm: string;
  isDangerous?: boolean;
  /** It closes the dialog itself, once it has an answer. */
  onSubmit(fields: FormData, action: Action): void;
  onClose(): void;
  children: ReactNode;
}

/** A form over the page, open for as long as it is drawn. It keeps what was typed when its request fails. */
export function FormDialog({ title, confirm, isDangerous, onSubmit, onClose, children }: DialogProps): ReactNode {
  const action = useAction();
  const titleId = useId();
  return (
    <dialog ref={open} aria-labelledby={titleId} onClose={onClose}>
      <Form className="stack" label={title} onSubmit={(fields) => onSubmit(fields, action)}>
        <h2 id={titleId}>{title}</h2>
        {children}
        <Failure error={action.error} />
        <div className="actions">
          <button
            type="button"
            className="end"
            onClick={({ currentTarget }) => currentTarget.closest('dialog')?.close()}
          >
            Cancel
          </button>
          <button type="submit" className={isDangerous ? 'danger' : 'primary'} disabled={action.isBusy}>
            {confirm}
          </button>
        </div>
      </Form>
    </dialog>
  );
}

interface ButtonProps<Op extends Operation> extends Pick<DialogProps, 'title' | 'isDangerous' | 'children'> {
  label: string;
  /** By default, the same as `label`. */
  confirm?: string;
  className?: string;
  operation: Op;
  request(fields: FormData): Request<Op>;
  onAnswer?(answer: ResponseOf<Op>): void;
}

/** A button that asks first, or asks for more, and then makes one request. A token that may not is offered none. */
export function DialogButton<Op extends Operation>(props: ButtonProps<Op>): ReactNode {
  const { label, confirm = label, className, operation, request, onAnswer, ...dialog } = props;
  const [isOpen, setIsOpen] = useState(false);
  const may = useMay();
  if (!may(operation)) return null;
  const submit = (fields: FormData, { call }: Action): void =>
    call(operation, request(fields), (answer) => {
      setIsOpen(false);
      onAnswer?.(answer);
    });
  return (
    <>
      <button type="button" className={className} onClick={() => setIsOpen(true)}>
        {label}
      </button>
      {isOpen && <FormDialog {...dialog} confirm={confirm} onSubmit={submit} onClose={() => setIsOpen(false)} />}
    </>
  );
}
