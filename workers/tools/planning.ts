import { z } from 'zod';
import { noticeText } from '../../prompts/index.ts';
import { USER } from '../../schema/agents/agent.ts';
import { ROLES } from '../../schema/agents/roles.ts';
import { invalid } from '../../schema/basics/errors.ts';
import { RequiredText } from '../../schema/basics/fields.ts';
import type { ToolResult } from '../../schema/models/transcript.ts';
import { NO_ONE_IS_ASKED } from '../../schema/project/permission-mode.ts';
import type { AgentRow, ApprovalRow } from '../../schema/tables/index.ts';
import { Question } from '../../schema/teams/approval.ts';
import { enterPlanMode, leavePlanMode, planReviewerOf } from '../../store/approvals/plans.ts';
import { awaitApproval, findAnswer } from '../../store/approvals/request.ts';
import { modeOf } from '../../store/views.ts';
import { denied, refusedBy } from '../permissions/permissions.ts';
import { PARKED } from '../run/agent-run.ts';
import { defineTool } from './tool.ts';

function assertNotSubagent({ role }: AgentRow, instead: string): void {
  if (ROLES[role].worksForParent) throw invalid(`A subagent cannot do this. ${instead}`);
}

const noOneToAsk = (tool: string): ToolResult =>
  denied(noticeText({ kind: 'call-denied', tool, reason: NO_ONE_IS_ASKED }));

const verdictOf = ({ answeredBy, feedback }: ApprovalRow): { by: string; feedback: string } => ({
  by: answeredBy ?? USER,
  feedback: feedback ?? '',
});

/** Without any answer, the note stands for them all. Beside answers it is marked, or it would read as part of the last. */
function answersAsText(questions: Question[], answer: ApprovalRow): string {
  const given = new Map(Object.entries(answer.answers ?? {}));
  const { by, feedback } = verdictOf(answer);
  if (given.size === 0) return feedback.trim();
  return [
    ...questions.map(({ question }) => `${question}\n${given.get(question) || noticeText({ kind: 'question-open' })}`),
    ...(feedback ? [noticeText({ kind: 'question-note', by, feedback })] : []),
  ].join('\n\n');
}

export const EnterPlanMode = defineTool({
  name: 'EnterPlanMode',
  onDemand: true,
  kind: 'team',
  input: z.strictObject({}),
  async run(_, { tx, agent }) {
    assertNotSubagent(agent, 'Plan as you go.');
    // It could never leave again.
    if (modeOf(agent, tx.team) === 'dontAsk' && (await planReviewerOf(tx, agent)) === USER)
      return noOneToAsk('EnterPlanMode');
    enterPlanMode(tx, agent);
    return { text: noticeText({ kind: 'plan-mode' }) };
  },
});

export const ExitPlanMode = defineTool({
  name: 'ExitPlanMode',
  kind: 'team',
  input: z.strictObject({ plan: RequiredText }),
  async run(request, { tx, agent, call }) {
    assertNotSubagent(agent, 'Give your plan as your answer.');
    if (modeOf(agent, tx.team) !== 'plan') {
      const earlier = await findAnswer(tx.db, agent, call.key, 'plan');
      if (!earlier) throw invalid('You are not in plan mode, so no approval is needed. Go ahead.');
      if (earlier.status === 'denied') return refusedBy(earlier);
      return { text: noticeText({ kind: 'plan-approved', ...verdictOf(earlier), mode: modeOf(agent, tx.team) }) };
    }
    const answer = await awaitApproval(tx, agent, call.key, { kind: 'plan', request }, await planReviewerOf(tx, agent));
    if (!answer) return PARKED;
    const verdict = verdictOf(answer);
    if (answer.status !== 'approved') return { text: noticeText({ kind: 'plan-rejected', ...verdict }), isError: true };
    return {
      text: noticeText({ kind: 'plan-approved', ...verdict, mode: await leavePlanMode(tx, agent, verdict.by) }),
    };
  },
});

export const AskUserQuestion = defineTool({
  name: 'AskUserQuestion',
  kind: 'team',
  input: z.strictObject({ questions: z.array(Question).min(1).max(4) }),
  async run(request, { tx, agent, call }) {
    assertNotSubagent(agent, 'Put the question in your answer.');
    if (modeOf(agent, tx.team) === 'dontAsk' && !(await findAnswer(tx.db, agent, call.key, 'question')))
      return noOneToAsk('AskUserQuestion');
    const answer = await awaitApproval(tx, agent, call.key, { kind: 'question', request }, USER);
    if (!answer) return PARKED;
    const feedback = answer.feedback ?? '';
    if (answer.status !== 'approved') return denied(noticeText({ kind: 'question-declined', feedback }));
    return { text: answersAsText(request.questions, answer) };
  },
});
