import { Fragment, memo, type ReactNode, useMemo, useState } from 'react';
import { headOf, tailOf } from '../../schema/basics/text.ts';
import { codePointOf, INVISIBLE } from '../../schema/teams/diff-text.ts';
import type { DiffLine } from '../data/diff-lines.ts';
import { counterparts, LONG_LINE_CHARS, type Part, partsOf } from '../data/diff-parts.ts';
import { useSome } from './limits.tsx';

const SIGNS = { added: '+', removed: '−', same: '', hunk: '' };
/** What stays in view at each end of a folded part. */
const CONTEXT_CHARS = 80;
const UNFOLD_CHARS = 100_000;

export interface LineComments {
  /** `other` is the text of the line that it replaced, or that replaced it. */
  add(line: DiffLine, other: string | undefined): void;
  below(line: DiffLine): ReactNode;
}

interface DiffLinesProps {
  lines: DiffLine[];
  step?: number;
  comments?: LineComments;
}

export function DiffLines({ lines, step = 200, comments }: DiffLinesProps): ReactNode {
  const [shown, more] = useSome(lines, step);
  const others = useMemo(() => counterparts(lines), [lines]);
  return (
    <div className={lines[0]?.kind === 'hunk' ? 'lines numbered' : 'lines'}>
      {[...shown.entries()].map(([position, line]) => {
        const { kind, text, number } = line;
        const other = others.get(line)?.text;
        return (
          <Fragment key={position}>
            <div className={kind} data-number={number} data-sign={SIGNS[kind]}>
              {comments && number !== undefined && (
                <button
                  type="button"
                  className="gutter"
                  aria-label={`Comment on ${kind === 'removed' ? 'removed line' : 'line'} ${number}`}
                  onClick={() => comments.add(line, other)}
                />
              )}
              <LineText text={text} other={other} />
            </div>
            {comments?.below(line)}
          </Fragment>
        );
      })}
      {more}
    </div>
  );
}

const LineText = memo(({ text, other }: { text: string; other?: string }): ReactNode => {
  const parts = partsOf(text, other);
  // In a short line with little left of the other, marks would only be noise.
  const kept = parts.reduce((sum, part) => sum + (part.isChanged ? 0 : part.text.trim().length), 0);
  const isLong = text.length > LONG_LINE_CHARS;
  if (!isLong && kept < text.trim().length / 3) return <Spelled text={text} />;
  return [...parts.entries()].map(([position, part]) => {
    const content = isLong ? <Folded part={part} isCompared={other !== undefined} /> : <Spelled text={part.text} />;
    return part.isChanged ? <mark key={position}>{content}</mark> : <Fragment key={position}>{content}</Fragment>;
  });
});

function Folded({ part: { text, isChanged }, isCompared }: { part: Part; isCompared: boolean }): ReactNode {
  const isSame = isCompared && !isChanged;
  const [headChars, setHeadChars] = useState(isSame ? CONTEXT_CHARS : LONG_LINE_CHARS);
  const hidden = text.length - headChars - CONTEXT_CHARS;
  if (hidden < CONTEXT_CHARS) return <Spelled text={text} />;
  const amount = hidden > UNFOLD_CHARS ? `${UNFOLD_CHARS.toLocaleString('en')} of ` : '';
  return (
    <>
      <Spelled text={headOf(text, headChars)} />
      <button type="button" className="fold" onClick={() => setHeadChars(headChars + UNFOLD_CHARS)}>
        {`Show ${amount}${hidden.toLocaleString('en')} ${isSame ? 'unchanged' : 'more'} characters`}
      </button>
      <Spelled text={tailOf(text, CONTEXT_CHARS)} />
    </>
  );
}

const AT_INVISIBLE = new RegExp(`(${INVISIBLE.source})`, 'u');

/** What would not show is named, in a style that the file's own text cannot have. */
function Spelled({ text }: { text: string }): ReactNode {
  return [...text.split(AT_INVISIBLE).entries()].map(([position, piece]) =>
    position % 2 === 0 ? (
      piece
    ) : (
      <span key={position} className={piece === '\r' ? 'invisible quiet' : 'invisible attention'}>
        {piece === '\r' ? 'CR' : codePointOf(piece)}
      </span>
    ),
  );
}
