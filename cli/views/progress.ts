import { USER } from '../../schema/agents/agent.ts';
import type { TeamEvent } from '../../schema/api/events.ts';
import { firstLine } from '../../schema/basics/text.ts';
import { describeFlags } from '../../schema/teams/flag-text.ts';
import type { Merge } from '../../schema/teams/merge.ts';
import { describeFinding, describeVerdict } from '../../schema/teams/review-text.ts';
import { oneLine, type Paint, printable, type Style, styled } from '../terminal/output.ts';
import { BAD_BASE, describePullRequest, describeRedChecks, howToSeeCheck } from './outcome.ts';
import { describeRunEvent } from './runs.ts';

type Line = [style: Style | null, text: string, /** Whole lines to go under it. */ below?: string[]];

const WIDTH = 110;
const NARROWEST = 40;
const NAME_WIDTH = 18;
const FAILURE_LINES = 15;

/** `brief` goes with a tree, which shows each agent's latest call. */
export type Detail = 'brief' | 'normal' | 'verbose';

/** One line for an event that a person would want to see, or null. */
export function progressLine(event: TeamEvent, detail: Detail, paint: Paint = styled): string | null {
  const width = detail === 'brief' ? roomInTerminal() : WIDTH;
  const line = describe(event, detail, width) ?? (detail === 'brief' ? null : describeRunEvent(event));
  if (!line) return null;
  const [style, text, below = []] = line;
  // A warning ends with its cause or its remedy, so it is never cut.
  const shown =
    event.type === 'team.warning' ? oneLine(text) : printable(firstLine(text, style === 'red' ? 3 * WIDTH : width));
  const time = new Date(event.at).toTimeString().slice(0, 8);
  return `${paint('dim', time)} ${paint('cyan', (event.agent ?? '').padEnd(NAME_WIDTH))} ${paint(style, shown)}${below.map((more) => `\n    ${paint('yellow', printable(more))}`).join('')}`;
}

/** Beside the time and the name. On a narrow screen, a line that wraps is better than one that says nothing. */
function roomInTerminal(): number {
  return Math.max(NARROWEST, (process.stderr.columns || WIDTH) - '00:00:00  '.length - NAME_WIDTH);
}

function describe({ type, data, team }: TeamEvent, detail: Detail, width: number): Line | null {
  const verbose = detail === 'verbose';
  switch (type) {
    case 'agent.created':
      return data.external
        ? null
        : [
            'bold',
            `joins (${[...new Set([data.type, data.role])].join(', ')})${data.description ? `: ${data.description}` : ''}`,
          ];
    case 'agent.status':
      if (data.status === 'failed' || data.status === 'stopped')
        return [data.status === 'failed' ? 'red' : 'dim', `${data.status}: ${data.error}`];
      if (data.waitingOn === 'model') return ['yellow', `waits for the model: ${data.waitingFor}`];
      return data.waitingOn === 'retry' ? ['yellow', `will retry: ${data.waitingFor}`] : null;
    case 'agent.turn':
      return data.text ? [null, `“${firstLine(data.text, width - 2)}”`] : null;
    case 'tool.started':
      return detail === 'brief' ? null : ['dim', `${data.name} ${gistOf(data.input)}`];
    case 'tool.finished':
      // A refusal's reason is on a line of its own.
      if (data.denied) return ['yellow', `${data.name}: ${data.output.replace(/\s+/g, ' ')}`];
      if (data.isError) return ['yellow', `${data.name}: ${data.output}`];
      return verbose ? ['dim', `  → ${data.output}`] : null;
    case 'task.created':
      return [null, `task ${data.id} added: ${data.subject}`];
    case 'task.updated':
      return data.status === 'failed' ? ['red', `task ${data.id} failed: ${data.result ?? data.subject}`] : null;
    case 'message.sent':
      return verbose || data.to === USER ? [null, `→ ${data.to}: ${data.summary ?? data.content}`] : null;
    case 'approval.requested':
      return ['yellow', `waits for approval ${data.id} (${data.kind}): muster approve ${team}`];
    case 'team.status':
      if (data.status === 'running') return data.reason === null ? null : ['red', data.reason];
      return data.status === 'waiting' && data.reason !== 'approval'
        ? ['yellow', `the team waits (${data.reason})`]
        : null;
    case 'merge.updated':
      return describeMerge(data);
    case 'team.base_checked': {
      if (data.outcome === 'passed') return ['green', 'verify passes on the base'];
      const failures = data.failures.split('\n').filter(Boolean).slice(0, FAILURE_LINES);
      const hint = `The whole output: ${howToSeeCheck(team, data.checkId)}`;
      return ['red', `${BAD_BASE[data.outcome]}: ${data.reason}`, [...failures, hint]];
    }
    case 'agent.compacted':
      if (data.cause === 'session-lost') return ['dim', 'could not resume its conversation, and gets a recap'];
      return ['dim', `compacted its conversation of ${data.tokensBefore.toLocaleString('en')} tokens`];
    case 'team.pull_request':
      if (data.forgeError) return ['yellow', data.forgeError];
      if (data.redChecks?.length) return ['yellow', describeRedChecks(data.redChecks)];
      return data.pullRequest && ['bold', describePullRequest(data.pullRequest)];
    case 'team.warning':
      return ['yellow', `${data.source}: ${data.message}`];
    case 'workflow.phase':
      return ['bold', `phase: ${data.phase}`];
    case 'workflow.log':
      return [null, data.text];
    case 'work.shelved':
      return ['yellow', `changes shelved as ${data.ref}`];
    default:
      return null;
  }
}

function describeMerge({ status, subject, verified, reason, checkId, flags, review, finishedAt }: Merge): Line | null {
  const why = reason === null ? [] : [reason];
  const findings = review?.findings.map(describeFinding) ?? [];
  if (status === 'landed') {
    const how = verified ? ', verified' : checkId === null ? '' : ', NOT verified';
    const flagged = describeFlags(flags).map((flag) => `flagged: ${flag}`);
    return [
      reason === null ? 'green' : 'yellow',
      `landed${how}${review ? `, ${describeVerdict(review)}` : ''}: ${subject}`,
      [...why, ...flagged, ...findings],
    ];
  }
  if (review?.verdict === 'changes_requested')
    return ['yellow', `${describeVerdict(review)}: ${subject}`, [...why, ...findings]];
  if (review?.verdict === 'pending')
    return review.reviewer === USER
      ? ['yellow', `waits to land: ${subject}`, [...why, ...findings]]
      : [null, `${describeVerdict(review)}: ${subject}`];
  if (finishedAt) return ['yellow', `did not land (${status}): ${subject}`, why];
  return reason === null || status === 'verifying' ? null : ['yellow', `waits to land: ${subject}`, why];
}

const TELLING_FIELDS = [
  'file_path',
  'command',
  'pattern',
  'name',
  'subject',
  'description',
  'to',
  'taskId',
  'status',
  'task_id',
];

export function gistOf(input: unknown): string {
  const fields = new Map(Object.entries(input ?? {}));
  return TELLING_FIELDS.flatMap((field) => (typeof fields.get(field) === 'string' ? [fields.get(field)] : []))
    .slice(0, 2)
    .join(' · ');
}
