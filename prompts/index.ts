import type { Notice } from '../schema/agents/notice.ts';
import type { AgentType } from '../schema/project/agent-types.ts';
import type { AgentRow, MessageRow } from '../schema/tables/index.ts';
import { render, type Values } from './template.ts';
import { listTypes } from './type-listing.ts';

const OWN_TAG = String.raw`(?=[\s/\p{Cf}]*(?:system-reminder|team-mail))`;
const LIVE = new RegExp(`<${OWN_TAG}`, 'giu');
const DEFUSED = new RegExp(`&lt;${OWN_TAG}`, 'giu');

/** Keeps text from files, tools and mail from posing as one of the two tags that Muster itself writes. */
export function defuse(text: string): string {
  return text.replace(LIVE, '&lt;');
}

/** What a file really holds, where a model quotes it as it was shown. */
export function undoDefusing(text: string): string {
  return text.replace(DEFUSED, '<');
}

/** The same bytes for every agent of a type, so that they share a cached prefix. */
export function systemPrompt(type: string): string {
  return `${render(`roles/${type.toLowerCase()}`)}\n\n${render('principles')}`;
}

export function customSystemPrompt(instructions: string): string {
  return `${render('roles/custom', { instructions: defuse(instructions) })}\n\n${render('principles')}`;
}

export function agentTypeBlocks(types: AgentType[]): string[] {
  const custom = types.filter(({ source }) => source !== 'built-in');
  return custom.length === 0 ? [] : [reminder('agent-types', { types: listTypes(custom) })];
}

export function toolManual(name: string, limits: Values = {}): string {
  return render(`tools/${name}`, limits);
}

export function reminder(name: string, values: Values): string {
  return `<system-reminder>\n${defuse(render(`reminders/${name}`, values))}\n</system-reminder>`;
}

const valuesOf = (notice: Notice): Values =>
  Object.fromEntries(
    Object.entries(notice).map(([key, value]) => [key, typeof value === 'object' ? JSON.stringify(value) : value]),
  );

/** A notice's words alone, for a tool result. */
export function noticeText(notice: Notice): string {
  return render(`reminders/${notice.kind}`, valuesOf(notice));
}

/** A notice as blocks of a user turn. What a client or a parent wrote stays outside Muster's own tag. */
export function noticeBlocks(notice: Notice): string[] {
  if (notice.kind === 'prompt') return [defuse(notice.text)];
  const text = reminder(notice.kind, valuesOf(notice));
  return notice.kind === 'assignment' ? [text, defuse(notice.description.trim() || notice.subject)] : [text];
}

const REQUEST_REMINDERS = new Map([
  ['shutdown_request', 'shutdown-request'],
  ['plan_approval_request', 'plan-request'],
  ['timer', 'timer-mail'],
]);

export function mailBlocks({ sender, type, summary, requestId, approve, content }: MessageRow): string[] {
  const attributes = Object.entries({ from: sender, type, summary, request_id: requestId, approve })
    .filter(([, value]) => value !== null)
    .map(([name, value]) => `${name}="${String(value).replace(/["<>&\r\n]/g, (mark) => `&#${mark.charCodeAt(0)};`)}"`);
  const mail = `<team-mail ${attributes.join(' ')}>\n${defuse(content)}\n</team-mail>`;
  const howToAnswer = REQUEST_REMINDERS.get(type);
  return howToAnswer ? [mail, reminder(howToAnswer, { agent: sender, requestId: requestId ?? '' })] : [mail];
}

export interface Situation {
  agent: Pick<AgentRow, 'name' | 'role' | 'parent' | 'readOnly' | 'checkpoint'>;
  team: string;
  members: string;
  verify: string | null;
  now: Date;
}

const READING_DUTIES: Partial<Record<AgentRow['role'], string>> = { teammate: 'reader', worker: 'reading-worker' };

/** Everything that differs between agents of a type opens the first user turn. */
export function situationBlocks({ agent, team, members, verify, now }: Situation): string[] {
  const duty = render(`duties/${(agent.readOnly && READING_DUTIES[agent.role]) || agent.role}`, {
    parent: agent.parent ?? '',
  });
  const facts = {
    name: agent.name,
    team,
    members,
    duty,
    date: now.toISOString().slice(0, 10),
    commit: agent.checkpoint.head.slice(0, 12),
  };
  return [
    reminder('situation', facts),
    ...(verify && !agent.readOnly ? [reminder('verify', { command: verify })] : []),
  ];
}
