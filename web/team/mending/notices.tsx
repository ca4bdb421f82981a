// Why a team does not go on, with the ways on.
import type { ReactNode } from 'react';
import { gravestOutage } from '../../../schema/agents/outage.ts';
import { useMay } from '../../data/access.tsx';
import { useAction } from '../../data/action.ts';
import { useCall } from '../../data/query.ts';
import { inPageWords } from '../../data/words.ts';
import { dollars } from '../../format.ts';
import { Disclosure } from '../../ui/disclosure.tsx';
import { Form } from '../../ui/form.tsx';
import { Text } from '../../ui/limits.tsx';
import { Failure, Loaded } from '../../ui/states.tsx';
import { reasonOf, type Tone, toneOf } from '../../ui/status.tsx';
import { useTeam } from '../scope.tsx';
import { TaskRemedies } from '../task-actions.tsx';
import { ChangeButtons, PublishButton } from './buttons.tsx';
import { ChangeChecks, Remedies } from './remedies.tsx';

function Notice({ tone, text, output, children }: NoticeProps): ReactNode {
  return (
    <div className={`notice remedy ${tone}`}>
      <Text text={text} chars={900} />
      <div className="actions">{children}</div>
      {output && <Disclosure summary={<span>Output</span>}>{output}</Disclosure>}
    </div>
  );
}

interface NoticeProps {
  tone: Tone;
  text: string;
  output?: ReactNode;
  children: ReactNode;
}

export function Notices(): ReactNode {
  const { team } = useTeam();
  const { baseCheck, forgeError, stalledOn } = team;
  const reason = team.reason ?? '';
  const isBaseBad = (baseCheck === 'failed' || baseCheck === 'could_not_run') && !team.verified;
  const base = inPageWords(
    `The checks ${baseCheck === 'failed' ? 'fail' : 'could not run'} on the base: ${team.baseCheckReason}`,
  );
  return (
    <>
      {reason === 'budget' ? <RaiseBudget /> : reason !== 'approval' && <Reason />}
      <TaskRemedies />
      {isBaseBad && stalledOn !== 'base' && (
        <Notice tone="attention" text={base} output={<BaseOutput />}>
          <ChangeButtons text={base} />
          {stalledOn !== 'head' && stalledOn !== 'merge' && <ChangeChecks />}
        </Notice>
      )}
      {forgeError && !reason.includes(forgeError) && (
        <Notice tone="attention" text={forgeError}>
          <PublishButton label="Publish again" />
        </Notice>
      )}
    </>
  );
}

function Reason(): ReactNode {
  const { team, log } = useTeam();
  const reason = reasonOf(team);
  if (!reason) return null;
  const outage = team.reason === 'model' ? gravestOutage(log.members.values()) : undefined;
  const headOutput = team.stalledOn === 'head' && log.verdict && <Text kind="output" text={log.verdict.output} />;
  return (
    <Notice
      tone={toneOf(team)}
      text={outage ? `${reason} ${outage.message}` : reason}
      output={team.stalledOn === 'base' ? <BaseOutput /> : headOutput}
    >
      <Remedies reason={reason} />
    </Notice>
  );
}

function BaseOutput(): ReactNode {
  const { name, baseCheckId } = useTeam().team;
  const query = useCall('getCheck', { team: name, check: baseCheckId ?? '' }, { isWanted: baseCheckId !== null });
  return (
    <Loaded query={query} what="the output">
      {({ command, output }) => <Text kind="output" text={`$ ${command}\n${output}`} />}
    </Loaded>
  );
}

function RaiseBudget(): ReactNode {
  const { team, log } = useTeam();
  const { name, costUsd, maxBudgetUsd } = team;
  const waiter = [...log.members.values()].find(({ waitingOn }) => waitingOn === 'budget');
  const { run, call, isBusy, error } = useAction();
  const mayRaise = useMay()('updateTeam');
  const budget = maxBudgetUsd ?? 0;
  const least = Math.max(budget, costUsd);
  const raise = (fields: FormData): void => {
    const total = Number(fields.get('maxBudgetUsd'));
    if (total > least) call('updateTeam', { team: name, body: { maxBudgetUsd: total } });
    else run(total, () => Promise.reject(new Error(`Give the new total, which must be more than ${dollars(least)}.`)));
  };
  return (
    <Form className="notice attention actions" label="Budget" onSubmit={raise}>
      <span className="grow">
        The team has spent {dollars(costUsd)} of {dollars(budget)}, and what is left does not cover its next call.
        {waiter?.waitingFor && ` That takes ${waiter.waitingFor}.`}
      </span>
      {mayRaise && (
        <>
          <input
            name="maxBudgetUsd"
            type="number"
            step="any"
            required
            aria-label="New budget in dollars"
            placeholder="New total, in $"
          />
          <button type="submit" className="primary" disabled={isBusy}>
            Raise budget
          </button>
        </>
      )}
      <Failure error={error} />
    </Form>
  );
}
