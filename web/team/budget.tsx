import type { ReactNode } from 'react';
import { useAction } from '../data/action.ts';
import { dollars } from '../format.ts';
import { Form } from '../ui/form.tsx';
import { Failure } from '../ui/states.tsx';
import { useTeam } from './scope.tsx';

/** Shown while the team waits for money. */
export function RaiseBudget(): ReactNode {
  const { name, costUsd, maxBudgetUsd } = useTeam().team;
  const { call, isBusy, error } = useAction();
  const raise = (fields: FormData): void =>
    call('updateTeam', { team: name, body: { maxBudgetUsd: Number(fields.get('budget')) } });
  return (
    <>
      <Form className="notice attention actions" label="Budget" onSubmit={raise}>
        <span className="grow">
          The team has spent {dollars(costUsd)} of {dollars(maxBudgetUsd ?? 0)}, and what is left does not cover its
          next call.
        </span>
        <input
          name="budget"
          type="number"
          step="any"
          min={0}
          required
          aria-label="New budget in dollars"
          placeholder="New total, in $"
        />
        <button type="submit" className="primary" disabled={isBusy}>
          Raise budget
        </button>
      </Form>
      <Failure error={error} />
    </>
  );
}
