import type { ReactNode } from 'react';
import type { TeamEvent } from '../../client/index.ts';
import { firstLine, openingOf } from '../../schema/basics/text.ts';
import { RUN_ENDINGS } from '../../schema/teams/run-text.ts';
import { inPageWords } from '../data/words.ts';
import { compact, duration, inWords, moment } from '../format.ts';
import { useSome } from '../ui/limits.tsx';
import { withoutMarks } from '../ui/markdown-tree.ts';
import { Empty } from '../ui/states.tsx';
import { reasonOf, type Tone, toneOf } from '../ui/status.tsx';
import { gistOf } from '../ui/tool-call.tsx';
import { MemberLink, useTeam } from './scope.tsx';

const ASKS = {
  permission: 'asks for permission',
  plan: 'proposes a plan',
  question: 'has a question',
  landing: 'wants to land a change',
};

const LINE_CHARS = 300;

/** Null for what a person would not miss. */
function describe({ type, data, agent }: TeamEvent): [text: string, tone?: Tone] | null {
  switch (type) {
    case 'agent.created':
      return data.external ? null : [`joins${data.description ? `: ${data.description}` : ''}`];
    case 'agent.status':
      if (data.waitingOn === 'model') return [`waits for the model: ${data.waitingFor}`, 'held'];
      if (data.waitingOn === 'retry') return [`will retry: ${data.waitingFor}`, 'held'];
      return data.error ? [`${data.status}: ${inPageWords(data.error)}`, toneOf(data)] : null;
    case 'agent.turn':
      return data.text ? [withoutMarks(openingOf(data.text, LINE_CHARS))] : null;
    case 'tool.started':
      // Its mail has a line of its own.
      return data.name === 'SendMessage' ? null : [`${data.name} ${gistOf(data)}`, 'quiet'];
    case 'tool.finished':
      return data.isError ? [`${data.name}: ${data.output}`, 'bad'] : null;
    case 'task.updated':
      return data.status === 'failed'
        ? [`task #${data.id} failed: ${data.result ? inPageWords(data.result) : data.subject}`, 'bad']
        : null;
    case 'message.sent':
      return data.type === 'message' ? [`→ ${data.to}: ${data.summary ?? data.content}`] : null;
    case 'approval.requested':
      return [ASKS[data.kind], 'attention'];
    case 'approval.answered':
      return [`${data.kind} ${data.status} by ${data.answeredBy}`, toneOf(data)];
    case 'merge.updated':
      if (data.status === 'landed') return [`landed: ${data.subject}`, 'good'];
      return data.finishedAt ? [`did not land (${data.status}): ${data.subject}`, 'bad'] : null;
    case 'run.finished':
      return [
        `${data.kind} ${RUN_ENDINGS[data.outcome]} after ${duration(data.elapsedMs)}`,
        data.outcome === 'failed' ? 'bad' : 'quiet',
      ];
    case 'work.shelved':
      return [`changes shelved as ${data.ref}`, 'attention'];
    case 'agent.compacted':
      if (data.cause === 'session-lost') return ['could not resume its conversation, and gets a recap'];
      return [`compacts a conversation of ${compact(data.tokensBefore)} tokens`];
    case 'schedule.skipped':
      return [
        `${agent ? 'mail schedule' : 'schedule'} ${data.id} was skipped: ${inPageWords(data.reason)}`,
        'attention',
      ];
    case 'workflow.phase':
      return [`phase: ${data.phase}`];
    case 'workflow.log':
      return [data.text];
    case 'findings.reported':
      return [`findings reported: ${data.findings.length}`];
    case 'team.verified':
      return data.passed ? ['verify passes on the branch', 'good'] : ['verify fails on the branch', 'bad'];
    case 'team.status': {
      const reason = reasonOf(data);
      const state = data.status === 'failed' ? 'has failed' : `is ${inWords(data.status)}`;
      return [`the team ${state}${reason ? `: ${reason}` : ''}`, toneOf(data)];
    }
    default:
      return null;
  }
}

export function Activity(): ReactNode {
  const { log } = useTeam();
  const failedTasks = new Set<string>();
  const news = log.recent.flatMap((event) => {
    // A reviewer answers in JSON, and its merge tells the outcome.
    if (event.type === 'agent.turn' && log.members.get(event.agent ?? '')?.role === 'reviewer') return [];
    // Every later change to a failed task repeats its status.
    if (event.type === 'task.updated') {
      if (event.data.status !== 'failed') failedTasks.delete(event.data.id);
      else if (failedTasks.has(event.data.id)) return [];
      else failedTasks.add(event.data.id);
    }
    const line = describe(event);
    return line ? [{ event, line }] : [];
  });
  const [shown, more] = useSome(news.reverse(), 12);
  if (shown.length === 0) return <Empty title="Nothing has happened yet" />;
  return (
    <>
      <ol className="activity">
        {shown.map(({ event, line: [text, tone] }) => (
          <li key={event.seq}>
            <time dateTime={event.at}>{moment(event.at)}</time>
            {event.agent && <MemberLink name={event.agent} />}
            <span className={tone && `ink ${tone}`}>{firstLine(text, LINE_CHARS)}</span>
          </li>
        ))}
      </ol>
      {more}
    </>
  );
}
