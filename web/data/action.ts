import { useMutation } from '@tanstack/react-query';
import { useRef } from 'react';
import { isTransient } from '../../client/errors.ts';
import type { Operation, Request, ResponseOf } from '../../client/index.ts';
import { useClient } from './session.ts';

export interface Action {
  isBusy: boolean;
  error: Error | null;
  clearError(): void;
  /** `intent` says what is asked for. Asking the same again after a lost answer reuses the idempotency key. */
  run(intent: unknown, work: (idempotencyKey: string) => Promise<unknown>): void;
  /** Runs one request, which is its own intent. */
  call<Op extends Operation>(operation: Op, request: Request<Op>, onAnswer?: (answer: ResponseOf<Op>) => void): void;
}

/** `crypto.randomUUID` is missing on a page that is served over plain HTTP from another machine. */
const newKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join('-');

/** Something that a person sets off, one at a time. */
export function useAction(): Action {
  const client = useClient();
  const { mutate, isPending, error, reset } = useMutation({ mutationFn: (work: () => Promise<unknown>) => work() });
  const unanswered = useRef<{ intent: string; key: string }>(null);
  // The second click of a double-click comes before the page has been drawn again.
  const isUnderWay = useRef(false);

  const run: Action['run'] = (asked, work) => {
    if (isUnderWay.current) return;
    isUnderWay.current = true;
    const intent = JSON.stringify(asked);
    const key = unanswered.current?.intent === intent ? unanswered.current.key : newKey();
    const onSettled = (_: unknown, failure: Error | null): void => {
      isUnderWay.current = false;
      unanswered.current = isTransient(failure) ? { intent, key } : null;
    };
    mutate(() => work(key), { onSettled });
  };
  const call: Action['call'] = (operation, request, onAnswer) =>
    run([operation, request], (idempotencyKey) =>
      client.call(operation, { ...request, idempotencyKey }).then(onAnswer),
    );

  return { isBusy: isPending, error, clearError: () => void (isUnderWay.current || reset()), run, call };
}
