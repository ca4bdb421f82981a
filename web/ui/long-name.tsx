import type { ReactNode } from 'react';
import { headOf, tailOf } from '../../schema/basics/text.ts';

const END_CHARS = 12;

/**
 * A name, path or branch on one line. Where it does not fit it loses its middle, since names often differ only at the
 * end. The end that shows is drawn by CSS, so that copying and screen readers get the name in one piece.
 */
export function LongName({ name }: { name: string }): ReactNode {
  if (name.length <= END_CHARS) return name;
  const end = tailOf(name, Math.min(END_CHARS, Math.floor(name.length / 2)));
  return (
    <span className="long-name" title={name} data-end={end}>
      <span>
        {name.slice(0, -end.length)}
        <span>{end}</span>
      </span>
    </span>
  );
}

/** The same for SVG, where CSS cuts no text. */
export function withoutMiddle(name: string, length: number): string {
  const end = Math.floor(length / 2);
  return name.length <= length ? name : `${headOf(name, length - end - 1)}…${tailOf(name, end)}`;
}

/** The last part of a repository's path or URL. */
export const repoName = (repo: string): string => /[^/:]+(?=\/*$)/.exec(repo)?.[0] ?? repo;
