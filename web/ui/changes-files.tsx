import { type ReactNode, useId, useLayoutEffect, useMemo, useState } from 'react';
import type { ChangedFile, Diff } from '../../client/index.ts';
import { wholeDiff } from '../../client/whole-diff.ts';
import { counted } from '../../schema/basics/text.ts';
import { describeFile, totalsOf, visibleName } from '../../schema/teams/diff-text.ts';
import { type DiffLine, linesByFile } from '../data/diff-lines.ts';
import { useQuery } from '../data/query.ts';
import { DiffLines, type LineComments } from './changes.tsx';
import { Disclosure } from './disclosure.tsx';
import { useSome } from './limits.tsx';
import { Loaded } from './states.tsx';
import { Badge } from './status.tsx';

const OPEN_FILES = 8;
const STEP = 40;

interface ChangesProps {
  diff: Diff;
  /** Asks for the same diff again, for a file that did not fit in it. */
  read(query: { path: string; offset?: number }, signal: AbortSignal): Promise<Diff>;
  /** By path, what to look out for. Such files come first. */
  warnings?: Map<string, string[]>;
  commentsOn?(file: ChangedFile): LineComments;
}

export function Changes({ diff, read, warnings, commentsOn }: ChangesProps): ReactNode {
  const lines = useMemo(() => linesByFile(diff), [diff]);
  // With a count, so that picking a file again opens it again.
  const [picked, setPicked] = useState<{ path: string; count: number }>();
  const pickedId = useId();
  useLayoutEffect(() => {
    const heading = picked && document.getElementById(pickedId)?.querySelector('summary');
    heading?.scrollIntoView();
    heading?.focus();
  }, [picked, pickedId]);

  const warningsOf = ({ path, oldPath }: ChangedFile): string[] => [
    ...new Set([path, oldPath ?? path].flatMap((name) => warnings?.get(name) ?? [])),
  ];
  const isWarned = (file: ChangedFile): boolean => warningsOf(file).length > 0;
  const files = [...diff.files.filter(isWarned), ...diff.files.filter((file) => !isWarned(file))];
  const [first, more] = useSome(files, STEP);
  const shown = [...first, ...files.slice(first.length).filter(({ path }) => path === picked?.path)];
  const heading = (file: ChangedFile): ReactNode => <FileHeading file={file} warnings={warningsOf(file)} />;
  return (
    <>
      <FileList
        files={files}
        heading={heading}
        onPick={(path) => setPicked({ path, count: (picked?.count ?? 0) + 1 })}
      />
      {diff.truncated && <p className="notice quiet">This diff is large. Some files load when you open them.</p>}
      {shown.map((file, position) => {
        const isPicked = file.path === picked?.path;
        const known = lines.get(file.path);
        const body = (loaded: DiffLine[]): ReactNode =>
          loaded.length === 0 ? (
            <p className="body muted">{whyNoLines(file)}</p>
          ) : (
            <DiffLines lines={loaded} comments={commentsOn?.(file)} />
          );
        return (
          <Disclosure
            key={`${isPicked && picked.count} ${file.path}`}
            id={isPicked ? pickedId : undefined}
            className="file"
            startsOpen={isPicked || (position < OPEN_FILES && known !== undefined && known.length > 0)}
            summary={heading(file)}
          >
            {known ? body(known) : <LeftOut diff={diff} path={file.path} read={read} body={body} />}
          </Disclosure>
        );
      })}
      {more}
    </>
  );
}

function whyNoLines({ additions, oldMode, newMode }: ChangedFile): string {
  if (additions === null) return 'A binary file has no lines to show.';
  return oldMode === null || newMode === null ? 'The file is empty.' : 'Its content is the same.';
}

interface LeftOutProps extends Pick<ChangesProps, 'diff' | 'read'> {
  path: string;
  body(lines: DiffLine[]): ReactNode;
}

function LeftOut({ diff: { base, head }, path, read, body }: LeftOutProps): ReactNode {
  const query = useQuery(['file', base, head, path], async (signal) => {
    const own = await wholeDiff((offset) => read({ path, offset }, signal));
    return linesByFile(own).get(path) ?? [];
  });
  return (
    <Loaded query={query} what="this file's changes">
      {body}
    </Loaded>
  );
}

interface FileListProps {
  files: ChangedFile[];
  heading(file: ChangedFile): ReactNode;
  onPick(path: string): void;
}

function FileList({ files, heading, onPick }: FileListProps): ReactNode {
  const [wanted, setWanted] = useState('');
  const matches = files.filter(({ path, oldPath }) =>
    [path, oldPath].some((name) => name?.toLowerCase().includes(wanted.toLowerCase())),
  );
  const [shown, more] = useSome(matches, STEP);
  return (
    <Disclosure className="file-list" startsOpen={files.length > OPEN_FILES} summary={<Totals files={files} />}>
      {files.length > OPEN_FILES && (
        <input
          type="search"
          aria-label="Find a file"
          placeholder="Find a file"
          value={wanted}
          onChange={({ target }) => setWanted(target.value)}
        />
      )}
      <nav aria-label="Changed files">
        {shown.map((file) => (
          <button key={file.path} type="button" className="row" onClick={() => onPick(file.path)}>
            {heading(file)}
          </button>
        ))}
        {matches.length === 0 && <p className="body muted">No changed file has that in its name.</p>}
        {more}
      </nav>
    </Disclosure>
  );
}

export function FileHeading({ file, warnings = [] }: { file: ChangedFile; warnings?: string[] }): ReactNode {
  const { path, oldPath, oldMode, newMode } = file;
  const notes = [oldMode === null && newMode !== null && 'new', ...describeFile(file)].filter(Boolean);
  return (
    <>
      <span className="file-name">
        <code>{visibleName(path)}</code>
        {oldPath !== null && (
          <small>
            renamed from <code>{visibleName(oldPath)}</code>
          </small>
        )}
        {notes.length > 0 && <small>{notes.join(' ')}</small>}
        {warnings.map((warning) => (
          <Badge key={warning} tone="attention">
            {warning}
          </Badge>
        ))}
      </span>
      <LineCounts {...file} />
    </>
  );
}

export function Totals({ files }: { files: ChangedFile[] }): ReactNode {
  return (
    <span className="actions">
      {counted(files.length, 'file')} <LineCounts {...totalsOf(files)} />
    </span>
  );
}

function LineCounts({ additions, deletions }: Pick<ChangedFile, 'additions' | 'deletions'>): ReactNode {
  if (additions === null) return <span className="counts muted">binary</span>;
  return (
    <span className="counts">
      <span className="ink good">+{additions}</span> <span className="ink bad">−{deletions}</span>
    </span>
  );
}
