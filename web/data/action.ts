import { useRef, useState } from 'react';
import { isTransient } from '../../client/errors.ts';
import type { Operation, Request, ResponseOf } from '../../client/index.ts';
import { noteFailure, useClient } from './session.ts';

export interface Action {
  isBusy: boolean;
  error: Error | null;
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
  const [state, setState] = useState<Pick<Action, 'isBusy' | 'error'>>({ isBusy: false, error: null });
  const unanswered = useRef<{ intent: string; key: string }>(null);

  async function run(asked: unknown, work: (idempotencyKey: string) => Promise<unknown>): Promise<void> {
    if (state.isBusy) return;
    const intent = JSON.stringify(asked);
    const key = unanswered.current?.intent === intent ? unanswered.current.key : newKey();
    setState({ isBusy: true, error: null });
    const error = await work(key).then(() => null, noteFailure);
    unanswered.current = isTransient(error) ? { intent, key } : null;
    setState({ isBusy: false, error });
  }
  const call: Action['call'] = (operation, request, onAnswer) =>
    run([operation, request], (idempotencyKey) =>
      client.call(operation, { ...request, idempotencyKey }).then(onAnswer),
    );

  return { ...state, run, call };
}
