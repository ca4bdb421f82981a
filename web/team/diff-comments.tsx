import { type ReactNode, useState } from 'react';
import type { ChangedFile, Diff } from '../../client/index.ts';
import { counted } from '../../schema/basics/text.ts';
import { type Comment, commentsAsText, type Drafts, idOf, placeOf } from '../data/diff-comments.ts';
import type { DiffLine } from '../data/diff-lines.ts';
import { excerptOf } from '../data/diff-parts.ts';
import type { FollowUp } from '../data/follow-up.ts';
import type { LineComments } from '../ui/changes.tsx';
import { FormDialog } from '../ui/dialog.tsx';
import { Field, textIn } from '../ui/form.tsx';

/** The drafts on one file of a diff. Only a comment that was just asked for takes the keyboard. */
export function useLineComments(drafts: Drafts, view: string): (diff: Diff, file: ChangedFile) => LineComments {
  const [newest, setNewest] = useState<string>();
  return ({ base, head }, { path }) => {
    const draftOn = ({ kind, number, text }: DiffLine): Comment | undefined =>
      drafts.all.find(
        (draft) =>
          draft.line === number &&
          draft.path === path &&
          draft.view === view &&
          draft.isRemoved === (kind === 'removed') &&
          // A landing may have put other code at that number.
          text.includes(draft.code.replace(/^…|…$/g, '')),
      );
    return {
      add(line, other) {
        const isRemoved = line.kind === 'removed';
        const place = { view, commit: isRemoved ? base : head, path, line: line.number ?? 0, isRemoved };
        const draft = draftOn(line) ?? { ...place, code: excerptOf(line.text, other), text: '' };
        drafts.put(draft);
        setNewest(idOf(draft));
      },
      below(line) {
        const draft = draftOn(line);
        return draft && <Draft draft={draft} drafts={drafts} takesFocus={idOf(draft) === newest} />;
      },
    };
  };
}

const focus = (box: HTMLElement | null): void => box?.focus();

function Draft({ draft, drafts, takesFocus }: { draft: Comment; drafts: Drafts; takesFocus?: boolean }): ReactNode {
  return (
    <section className="comment">
      <textarea
        ref={takesFocus ? focus : undefined}
        className="grow"
        rows={2}
        aria-label={`Comment on ${placeOf(draft)}`}
        placeholder="What should change here?"
        value={draft.text}
        onChange={({ target }) => drafts.put({ ...draft, text: target.value })}
      />
      <button type="button" className="small" onClick={() => drafts.remove(draft)}>
        Discard
      </button>
    </section>
  );
}

interface SendProps {
  /** Those of the drafts that go this way. */
  comments: Comment[];
  drafts: Drafts;
  to: FollowUp;
  label: string;
}

/** A bar at the foot of the window, while there is something to send. */
export function SendComments({ comments, drafts, to, label }: SendProps): ReactNode {
  const [isOpen, setIsOpen] = useState(false);
  const [sent, setSent] = useState<string>();
  const written = comments.filter(({ text }) => text.trim() !== '');
  if (written.length === 0 && !isOpen)
    return (
      sent && (
        <p className="notice good send-comments" role="status">
          {sent}
        </p>
      )
    );
  const count = counted(written.length, 'comment');
  return (
    <div className="notice attention send-comments">
      <span className="grow">{count} not sent yet</span>
      <button type="button" className="primary" onClick={() => setIsOpen(true)}>
        {label}
      </button>
      {isOpen && (
        <FormDialog
          title={label}
          confirm={`Send ${count}`}
          onClose={() => setIsOpen(false)}
          onSubmit={(fields, action) => {
            if (written.length === 0) return setIsOpen(false);
            to.send(action, commentsAsText(written, textIn(fields, 'note')), () => {
              drafts.remove(...comments);
              setIsOpen(false);
              setSent(`Sent ${count}. ${to.hint}`);
            });
          }}
        >
          {comments.map((draft) => (
            <div key={idOf(draft)} className="spaced">
              <code>{placeOf(draft)}</code>
              <div className="code">{draft.code}</div>
              <Draft draft={draft} drafts={drafts} />
            </div>
          ))}
          <Field label="Anything else" hint={to.hint}>
            <textarea name="note" rows={2} />
          </Field>
        </FormDialog>
      )}
    </div>
  );
}
