import { type ReactNode, useMemo } from 'react';
import type { Diff } from '../../client/index.ts';
import { clip } from '../../schema/basics/text.ts';
import { type DiffLine, parsePatch } from '../data/diff-lines.ts';
import { Disclosure } from './disclosure.tsx';
import { useSome } from './limits.tsx';

const SIGNS = { added: '+', removed: '−', same: '', hunk: '' };
const OPEN_FILES = 8;

export function DiffLines({ lines, step = 200 }: { lines: DiffLine[]; step?: number }): ReactNode {
  const [shown, more] = useSome([...lines.entries()], step);
  const isNumbered = lines.some(({ kind }) => kind === 'hunk');
  return (
    <div className={isNumbered ? 'lines numbered' : 'lines'}>
      {shown.map(([position, { kind, text, number }]) => (
        <div key={position} className={kind} data-number={number} data-sign={SIGNS[kind]}>
          {clip(text, 5_000)}
        </div>
      ))}
      {more}
    </div>
  );
}

export function LineCounts({ additions, deletions }: Omit<Diff['files'][number], 'path'>): ReactNode {
  if (additions === null) return <span className="counts muted">binary</span>;
  return (
    <span className="counts">
      <span className="ink good">+{additions}</span> <span className="ink bad">−{deletions}</span>
    </span>
  );
}

export function Changes({ diff: { patch, truncated } }: { diff: Diff }): ReactNode {
  const files = useMemo(() => [...parsePatch(patch).entries()], [patch]);
  const [shown, more] = useSome(files, 40);
  return (
    <>
      {truncated && <p className="notice attention">The patch is too large to show whole. git has all of it.</p>}
      {shown.map(([position, { path, isBinary, lines }]) => {
        const count = (kind: DiffLine['kind']): number | null =>
          isBinary ? null : lines.filter((line) => line.kind === kind).length;
        const summary = (
          <>
            <code>{path}</code>
            <LineCounts additions={count('added')} deletions={count('removed')} />
          </>
        );
        return (
          <Disclosure key={`${position} ${path}`} className="file" startsOpen={position < OPEN_FILES} summary={summary}>
            <DiffLines lines={lines} />
          </Disclosure>
        );
      })}
      {more}
    </>
  );
}
