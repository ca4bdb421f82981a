import type { ReactNode } from 'react';
import { firstLine } from '../../schema/basics/text.ts';
import { editLines } from '../data/diff-lines.ts';
import { asJson } from '../format.ts';
import { DiffLines } from './changes.tsx';
import { Text } from './limits.tsx';
import { Facts } from './panel.tsx';

interface Call {
  name: string;
  input: unknown;
}

/** A model's input may be anything at all. */
const fieldsOf = (input: unknown): Record<string, unknown> => (typeof input === 'object' ? { ...input } : { input });

const TELLING_FIELDS = ['file_path', 'notebook_path', 'command', 'pattern', 'url', 'query', 'skill', 'subject'];

/** The few words that tell one call of a tool from another. */
export function gistOf({ name, input }: Call): string {
  const fields = fieldsOf(input);
  const texts = (...names: string[]): string[] =>
    names.map((field) => fields[field]).filter((value) => typeof value === 'string');
  if (name === 'TaskUpdate') return firstLine(`#${texts('taskId', 'status').join(' → ')}`, 200);
  const gist =
    texts(...TELLING_FIELDS)[0] ??
    texts('name', 'to', 'description', 'summary', 'message', 'task_id').slice(0, 2).join(': ');
  return firstLine(gist, 200);
}

/** All of a call's input: an edit as a diff, a command as a command, and every other field by name. */
export function CallInput({ name, input, except, isWhole }: Call & { except?: string; isWhole?: boolean }): ReactNode {
  const most = isWhole ? Number.POSITIVE_INFINITY : undefined;
  const { view, shown } = mainPart(name, fieldsOf(input), most);
  const rest = Object.entries(fieldsOf(input)).filter(([field]) => field !== except && !shown.includes(field));
  const show = (value: unknown): ReactNode =>
    typeof value === 'object' ? (
      <Text kind="code" text={asJson(value)} chars={most} />
    ) : (
      <Text text={String(value)} chars={most} />
    );
  return (
    <>
      {rest.length > 0 && <Facts of={Object.fromEntries(rest.map(([field, value]) => [field, show(value)]))} />}
      {view}
    </>
  );
}

/** Control and direction characters could make a command read as another. */
export const withNothingHidden = (text: string): string =>
  text.replace(
    /(?![\n\t])[\p{Cc}\p{Cf}]/gu,
    (hidden) => `⟨U+${hidden.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}⟩`,
  );

function mainPart(name: string, fields: Record<string, unknown>, lines = 40): { view?: ReactNode; shown: string[] } {
  const { old_string: before, new_string: after, content, command } = fields;
  if (name === 'Edit' && typeof before === 'string' && typeof after === 'string')
    return { view: <DiffLines lines={editLines(before, after)} step={lines} />, shown: ['old_string', 'new_string'] };
  if (name === 'Write' && typeof content === 'string')
    return { view: <DiffLines lines={editLines('', content)} step={lines} />, shown: ['content'] };
  // Never cut short: a person may be about to approve it.
  if (name === 'Bash' && typeof command === 'string')
    return { view: <div className="code command">{withNothingHidden(command)}</div>, shown: ['command'] };
  return { shown: [] };
}
