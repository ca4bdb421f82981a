import { createInterface } from 'node:readline/promises';
import { listSome } from '../../schema/basics/text.ts';
import type { AnswerApproval, Approval, Question } from '../../schema/teams/approval.ts';
import { describeFlags } from '../../schema/teams/flag-text.ts';
import type { PersonLimits } from '../../schema/teams/person.ts';
import { rulesBeyond } from '../../schema/teams/person-rules.ts';
import { reviewNotes } from '../../schema/teams/review-text.ts';
import { note, styled, visible } from '../terminal/output.ts';

const indented = (text: string): string => text.replace(/^/gm, '    ');

export function describeApproval({ id, agent, kind, request }: Approval, team: string): string {
  switch (kind) {
    case 'permission': {
      const fields = Object.entries(request.input ?? {}).map(
        ([field, value]) => `${field}: ${typeof value === 'string' ? value : JSON.stringify(value)}`,
      );
      return visible(
        `[${id}] ${agent} wants to call ${request.tool} (${request.reason}):\n${indented(fields.join('\n'))}`,
      );
    }
    case 'landing': {
      const { paths, flags, review } = request;
      const lines = [
        ...(paths.length > 0 ? [`touches protected paths: ${listSome(paths, 50)}`] : []),
        ...describeFlags(flags),
        ...(review ? ['needs your review', ...reviewNotes(review).map(indented)] : []),
      ];
      return visible(
        `[${id}] ${agent} wants to land "${request.subject}", which\n${indented(lines.join('\n'))}\nSee it with: muster diff ${team} ${agent}`,
      );
    }
    case 'plan':
      return visible(`[${id}] ${agent} has a plan:\n${indented(request.plan)}`);
    case 'question':
      return visible(`[${id}] ${agent} asks:\n${indented(request.questions.map(describeQuestion).join('\n'))}`);
  }
}

function describeQuestion({ question, options }: Question): string {
  const lines = options.map(({ label, description, preview }, index) => {
    return `  ${index + 1}. ${label}${description ? `: ${description}` : ''}${preview ? `\n${indented(preview)}` : ''}`;
  });
  return [question, ...lines].join('\n');
}

/** Numbers choose options. Anything else is an answer in the person's own words. */
export function interpretAnswer({ options }: Question, typed: string): string {
  const chosen = typed
    .trim()
    .split(/[\s,]+/)
    .map((number) => options[Number(number) - 1]?.label);
  return chosen.includes(undefined) ? typed.trim() : chosen.join(', ');
}

/** Asks at the terminal. Null when `signal` aborts first; the end of input counts as a refusal. */
export async function askInTerminal(
  approval: Approval,
  team: string,
  limits: PersonLimits | null,
  signal: AbortSignal,
): Promise<AnswerApproval | null> {
  // The terminal stays in its usual mode, so Ctrl-C is still a signal.
  const terminal = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const ended = new AbortController();
  terminal.on('close', () => ended.abort());
  const ask = async (prompt: string): Promise<string> =>
    (await terminal.question(prompt, { signal: AbortSignal.any([signal, ended.signal]) })).trim();
  note(`\n${styled('bold', describeApproval(approval, team))}`);
  try {
    return approval.kind === 'question'
      ? await askQuestions(approval.request.questions, ask)
      : await askVerdict(approval, limits, ask);
  } catch (error) {
    if (signal.aborted) return null;
    if (ended.signal.aborted) return { approve: false };
    throw error;
  } finally {
    terminal.close();
  }
}

type Ask = (prompt: string) => Promise<string>;

async function askVerdict(approval: Approval, limits: PersonLimits | null, ask: Ask): Promise<AnswerApproval> {
  const rules = approval.kind === 'permission' ? approval.request.rules : [];
  const canRemember = rules.length > 0 && rulesBeyond(limits, rules).length === 0;
  for (;;) {
    const typed = await ask(`Approve? y(es), ${canRemember ? 'a(lways), ' : ''}n(o), or say what to do instead: `);
    if (/^y(es)?$/i.test(typed)) return { approve: true };
    if (/^no?$/i.test(typed)) return { approve: false };
    if (!/^(a(lways)?)?$/i.test(typed)) return { approve: false, feedback: typed };
    if (typed !== '' && canRemember) return { approve: true, remember: true };
  }
}

async function askQuestions(questions: Question[], ask: Ask): Promise<AnswerApproval> {
  const answers: [string, string][] = [];
  for (const question of questions) {
    const typed = await ask(
      `${visible(question.question)} (${question.multiSelect ? 'numbers' : 'a number'}, your own words, or nothing) `,
    );
    if (typed !== '') answers.push([question.question, interpretAnswer(question, typed)]);
  }
  return answers.length > 0 ? { approve: true, answers: Object.fromEntries(answers) } : { approve: false };
}
