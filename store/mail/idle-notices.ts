import type { MessageRow } from '../../schema/tables/index.ts';

/**
 * Idle notices that one teammate sent in a row are read as one, in the place of the last. It keeps each different
 * answer, since a later "nothing more to do" must not hide an earlier report.
 */
export function mergeIdleNotices(mail: MessageRow[]): MessageRow[] {
  const merged = new Set<MessageRow>();
  const runs = new Map<string, { notice: MessageRow; answers: Set<string> }>();
  for (const message of mail) {
    if (message.type !== 'idle_notification') {
      runs.delete(message.sender);
      merged.add(message);
      continue;
    }
    const run = runs.get(message.sender);
    const answers = run?.answers ?? new Set<string>();
    answers.delete(message.content);
    answers.add(message.content);
    if (run) merged.delete(run.notice);
    const notice = { ...message, content: [...answers].join('\n\n') };
    runs.set(message.sender, { notice, answers });
    merged.add(notice);
  }
  return [...merged];
}
