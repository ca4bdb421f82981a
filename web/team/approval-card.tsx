import { type ReactNode, useState } from 'react';
import type { AnswerApproval, Approval } from '../../client/index.ts';
import { rulesBeyond } from '../../schema/teams/person-rules.ts';
import { useAccess, useMay } from '../data/access.tsx';
import { useAction } from '../data/action.ts';
import { useDraft } from '../data/draft.ts';
import { USER } from '../data/members.ts';
import { moment } from '../format.ts';
import { Form } from '../ui/form.tsx';
import { Failure } from '../ui/states.tsx';
import { Steady } from '../ui/steady.tsx';
import { type Choice, Choices, NO_CHOICE, textOfChoice } from './approval-choices.tsx';
import { ApprovalRequest } from './approval-request.tsx';
import { MemberLink, useTeam } from './scope.tsx';

const WORDS = {
  permission: { asks: 'asks to use', yes: 'Allow', no: 'Deny' },
  plan: { asks: 'proposes a plan', yes: 'Approve plan', no: 'Send back' },
  question: { asks: 'has a question', yes: 'Answer', no: 'Decline' },
  landing: { asks: 'wants to land a change', yes: 'Let it land', no: 'Send back' },
};

interface Draft {
  note: string;
  /** By the question's position. */
  choices: Record<number, Choice>;
}

const BLANK: Draft = { note: '', choices: {} };

/** Any token that can write answers plans and questions. Calls and landings are for one that stands for a person. */
export function useMayAnswer(kind: Approval['kind']): boolean {
  const { admin, member, person } = useAccess();
  const isPerson = admin || member === USER || person !== null;
  return useMay()('answerApproval') && (kind === 'plan' || kind === 'question' || isPerson);
}

export function ApprovalCard({ approval }: { approval: Approval }): ReactNode {
  // Above Steady, which then sees at once that the warning has moved the buttons.
  const [hasWarned, setHasWarned] = useState(false);
  return <Steady>{(isSteady) => <AnswerForm {...{ approval, isSteady, hasWarned, setHasWarned }} />}</Steady>;
}

interface AnswerFormProps {
  approval: Approval;
  isSteady: boolean;
  hasWarned: boolean;
  setHasWarned(hasWarned: boolean): void;
}

function AnswerForm({ approval, isSteady, hasWarned, setHasWarned }: AnswerFormProps): ReactNode {
  const { team } = useTeam();
  const { call, isBusy, error } = useAction();
  const mayAnswer = useMayAnswer(approval.kind);
  const { limits } = useAccess();
  const { id, kind, request, agent, reviewer, createdAt } = approval;
  const [{ note, choices }, setDraft] = useDraft([team.id, 'approval', id], BLANK);

  const questions = kind === 'question' ? request.questions : [];
  const feedback = note.trim() || undefined;
  const answers = questions.map(({ question }, position) => [question, textOfChoice(choices[position])] as const);
  const open = answers.flatMap(([question, text]) => (text ? [] : [question]));
  const saysNothing = kind === 'question' && open.length === questions.length && !feedback;
  // A note can stand for the answer to a single question.
  const isIncomplete = saysNothing || (open.length > 0 && questions.length > 1);
  const rules = kind === 'permission' ? request.rules : [];
  const mayRemember = rules.length > 0 && rulesBeyond(limits, rules).length === 0;
  const showsWarning = hasWarned && isIncomplete;

  const send = (body: AnswerApproval): void =>
    call('answerApproval', { team: team.name, approval: id, body }, () => setDraft(() => BLANK));
  const submit = (_: FormData, button: string | undefined): void => {
    if (button === 'no') send({ approve: false, feedback });
    else if (kind !== 'question') send({ approve: true, feedback, remember: button === 'always' || undefined });
    else if (saysNothing || (isIncomplete && !hasWarned)) setHasWarned(true);
    else send({ approve: true, feedback, answers: Object.fromEntries(answers.filter(([, text]) => text)) });
  };
  const choose = (position: number, choice: Choice): void => {
    setHasWarned(false);
    setDraft((draft) => ({ ...draft, choices: { ...draft.choices, [position]: choice } }));
  };
  const button = (value: string, title: string, className?: string): ReactNode => (
    <button type="submit" value={value} className={className} disabled={isBusy} aria-disabled={!isSteady}>
      {title}
    </button>
  );
  return (
    <Form className="panel approval" label={`The ${kind} request of ${agent}`} onSubmit={submit}>
      <header>
        <h2>
          <MemberLink name={agent} /> {WORDS[kind].asks} {kind === 'permission' && request.tool}
        </h2>
        <small>
          {reviewer !== USER && `sent to ${reviewer} · `}
          {moment(createdAt)}
        </small>
      </header>
      <div className="body">
        {kind === 'question' && mayAnswer ? (
          [...questions.entries()].map(([position, question]) => (
            <Choices
              key={position}
              question={question}
              choice={choices[position] ?? NO_CHOICE}
              isSteady={isSteady}
              onChange={(choice) => choose(position, choice)}
            />
          ))
        ) : (
          <ApprovalRequest approval={approval} />
        )}
        {mayAnswer && mayRemember && (
          <p className="muted">
            “Always allow” adds <code>{rules.join(', ')}</code> to the team's rules.
          </p>
        )}
        {showsWarning && (
          <p className="notice attention" role="alert">
            {saysNothing
              ? 'Choose an option or write an answer, or else decline.'
              : `Not answered yet: “${open.join('”, “')}”. If you go on, ${agent} decides by itself.`}
          </p>
        )}
        <Failure error={error} />
        {mayAnswer ? (
          <div className="actions">
            {button('yes', showsWarning && !saysNothing ? 'Answer anyway' : WORDS[kind].yes, 'primary')}
            {mayRemember && button('always', 'Always allow')}
            {button('no', WORDS[kind].no)}
            {/* Not an input, where Enter after a reason to refuse would press the first button. */}
            <textarea
              className="grow"
              rows={1}
              aria-label="Feedback"
              placeholder="A note for the agent (optional)"
              value={note}
              onChange={({ target }) => setDraft((draft) => ({ ...draft, note: target.value }))}
            />
          </div>
        ) : (
          <p className="muted">Your token cannot answer this.</p>
        )}
      </div>
    </Form>
  );
}
