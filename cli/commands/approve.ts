import type { AnswerApproval, Approval } from '../../schema/teams/approval.ts';
import type { Command } from '../command.ts';
import { type DaemonClient, withDaemon } from '../connection/daemon-client.ts';
import { printResult } from '../terminal/output.ts';
import { UsageError } from '../usage-error.ts';
import { describeApproval, interpretAnswer } from '../views/approvals.ts';

interface ApproveOptions {
  deny?: boolean;
  feedback?: string;
  answer?: string[];
  remember?: boolean;
  json?: boolean;
}

export function addApproveCommand(program: Command): void {
  program
    .command('approve <team>')
    .description("list a team's pending approvals, or answer one")
    .argument('[id]', 'the approval to answer')
    .option('--deny', 'refuse it')
    .option('--feedback <text>', 'what to tell the agent')
    .option(
      '--answer <text>',
      "for each question in turn: an option's number, or your own words",
      (text: string, earlier: string[] = []) => [...earlier, text],
    )
    .option('--remember', 'allow the same call from now on, for the whole team')
    .jsonOption()
    .examples(
      'muster approve nightly                 list what waits',
      'muster approve nightly 12 --remember',
      'muster approve nightly 13 --deny --feedback "Use the staging database"',
      'muster approve nightly 14 --answer 2 --answer "Keep both"',
    )
    .action(approve);
}

async function approve(team: string, id: string | undefined, { json, ...options }: ApproveOptions): Promise<void> {
  if (id === undefined && Object.keys(options).length > 0)
    throw new UsageError(`Say which approval to answer. "muster approve ${team}" lists them.`);
  if (id === undefined) {
    const pending = await withDaemon((daemon) => daemon.list('listApprovals', { team, query: { status: 'pending' } }));
    const texts = pending.map((approval) => describeApproval(approval, team));
    return printResult(json, pending, texts.join('\n\n') || 'Nothing waits for approval.');
  }
  const answered = await withDaemon((daemon) => answer(daemon, team, id, options));
  printResult(json, answered, `Approval ${id} is ${answered.status}.`);
}

async function answer(
  daemon: DaemonClient,
  team: string,
  approval: string,
  { deny, feedback, answer: typed, remember }: ApproveOptions,
): Promise<Approval> {
  const answers = typed && pairAnswers(await daemon.call('getApproval', { team, approval }), typed);
  return daemon.call('answerApproval', { team, approval, body: { approve: !deny, feedback, answers, remember } });
}

function pairAnswers({ id, kind, request }: Approval, typed: string[]): AnswerApproval['answers'] {
  const questions = kind === 'question' ? request.questions : [];
  if (typed.length !== questions.length)
    throw new UsageError(
      `Approval ${id} has ${questions.length} questions, and --answer was given ${typed.length} times.`,
    );
  return Object.fromEntries(
    questions.map((question, index) => [question.question, interpretAnswer(question, typed[index] ?? '')]),
  );
}
