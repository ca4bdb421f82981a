import { and, eq } from 'drizzle-orm';
import { USER } from '../../schema/agents/agent.ts';
import { driverOf } from '../../schema/agents/drivers.ts';
import { invalid, MusterError } from '../../schema/basics/errors.ts';
import { listSome } from '../../schema/basics/text.ts';
import { describeCall } from '../../schema/models/transcript.ts';
import { type AgentRow, type ApprovalRow, approvals } from '../../schema/tables/index.ts';
import type { AnswerApproval, ApprovalContent, Question } from '../../schema/teams/approval.ts';
import type { PersonLimits } from '../../schema/teams/person.ts';
import { rulesBeyond } from '../../schema/teams/person-rules.ts';
import { getAgent } from '../agents/rows.ts';
import { tell } from '../conversation/news.ts';
import { applyLandingAnswer } from '../reviews/person.ts';
import { noteOutsideInput } from '../teams/progress.ts';
import type { TeamTx } from '../transaction/team-tx.ts';
import { teamView } from '../views.ts';
import { closeApproval, readApproval, selectApprovals, wherePending } from './rows.ts';

export function assertPending({ id, status, answeredBy }: ApprovalRow): void {
  if (status !== 'pending')
    throw new MusterError(
      'already_answered',
      `Approval ${id} was already ${status}${answeredBy ? ` by ${answeredBy}` : ''}.`,
    );
}

/** An answer from outside the team's agents. `by` is `user` for the admin, and otherwise whoever holds the token. `limits` come with the person whose team it is. */
export async function answerApproval(
  tx: TeamTx,
  id: string,
  answer: AnswerApproval,
  by: string,
  limits?: PersonLimits,
): Promise<ApprovalRow> {
  const approval = await readApproval(tx.db, tx.team.id, id);
  const { content } = approval;
  const { approve, feedback, remember } = answer;
  if ((content.kind === 'permission' || content.kind === 'landing') && by !== USER && !limits)
    throw new MusterError(
      'forbidden',
      `Only the admin, the team's person and the member ${USER} answer ${content.kind} requests.`,
    );
  assertPending(approval);
  if (answer.answers && !(content.kind === 'question' && approve))
    throw invalid('answers: only an approved question has answers.');
  if (remember && !(content.kind === 'permission' && approve))
    throw invalid('remember: only an approved permission request can be remembered.');
  const refused = remember && content.kind === 'permission' ? rulesBeyond(limits, content.request.rules) : [];
  if (refused.length > 0)
    throw new MusterError(
      'forbidden',
      `remember: this token may approve the call, but not add the rule ${listSome(refused, 5)}.`,
    );

  const answers = content.kind === 'question' && approve ? matchAnswers(content.request.questions, answer) : null;
  noteOutsideInput(tx);
  const closed = await closeApproval(tx, approval, {
    status: approve ? 'approved' : 'denied',
    feedback,
    answers,
    answeredBy: by,
  });
  if (remember && content.kind === 'permission') await allowFromNowOn(tx, content.request, by);
  await applyLandingAnswer(tx, closed);
  if (approve && feedback?.trim()) passOnNote(tx, await getAgent(tx, closed.agent), content, { by, feedback });
  return closed;
}

/** A refusal, a plan and a question have a result that holds the note. A call that runs and a change that lands have none. */
function passOnNote(
  tx: TeamTx,
  agent: AgentRow,
  { kind, request }: ApprovalContent,
  note: { by: string; feedback: string },
): void {
  if (kind === 'landing') tell(tx, agent, { kind: 'landing-note', subject: request.subject, ...note });
  if (kind === 'permission' && !driverOf(agent).relaysNotes)
    tell(tx, agent, {
      kind: 'permission-note',
      call: describeCall({ name: request.tool, input: request.input }),
      ...note,
    });
}

/** The answers under their questions' texts. Free-form `feedback` can stand in for them. */
function matchAnswers(questions: Question[], { answers = {}, feedback }: AnswerApproval): Record<string, string> {
  if (Object.keys(answers).length === 0 && !feedback) throw invalid('answers: give the answers, or some feedback.');
  return Object.fromEntries(
    Object.entries(answers).map(([key, answer]) => {
      const asked =
        questions.find(({ question }) => question === key) ?? questions.find(({ header }) => header === key);
      if (!asked)
        throw invalid(
          `answers: "${key}" was not asked. The questions: ${questions.map(({ question }) => `"${question}"`).join(', ')}.`,
        );
      return [asked.question, answer];
    }),
  );
}

async function allowFromNowOn(
  tx: TeamTx,
  { rules, reason }: { rules: string[]; reason: string },
  by: string,
): Promise<void> {
  if (rules.length === 0) throw invalid(`remember: this call can only be approved once, because ${reason}.`);
  const allowed = new Set([...tx.team.settings.allowedTools, ...rules]);
  tx.updateTeam({ settings: { ...tx.team.settings, allowedTools: [...allowed] } });
  tx.emit('team.updated', teamView(tx.team));
  for (const other of await selectApprovals(tx, and(wherePending, eq(approvals.kind, 'permission')))) {
    const needed = other.content.kind === 'permission' ? other.content.request.rules : [];
    if (needed.length > 0 && needed.every((rule) => allowed.has(rule)))
      await closeApproval(tx, other, { status: 'approved', answeredBy: by });
  }
}
