// Whatever can grow without bound is shown through one of these, so that the page stays small.
import { type ReactNode, useState } from 'react';
import { headOf, tailOf } from '../../schema/basics/text.ts';
import { compact } from '../format.ts';

/** The first items, and a button for the next ones. */
export function useSome<T>(items: readonly T[], step: number): [shown: T[], more: ReactNode] {
  const [count, setCount] = useState(step);
  const hidden = items.length - count;
  return [
    items.slice(0, count),
    hidden > 0 && (
      <button key="more" type="button" className="more" onClick={() => setCount(count + step)}>
        {hidden > step ? `Show ${step} more of ${hidden}` : `Show ${hidden} more`}
      </button>
    ),
  ];
}

interface TextProps {
  text: string;
  /** `output` is shown from its end, where a command says how it went. */
  kind?: 'prose' | 'code' | 'output';
  chars?: number;
}

/** Text from a model, a person or a repository, exactly as it was written. */
export function Text({ text, kind = 'prose', chars = 3_000 }: TextProps): ReactNode {
  const [isWhole, setIsWhole] = useState(false);
  const isCut = !isWhole && text.length > chars;
  const cut = (): string => (kind === 'output' ? `…${tailOf(text, chars)}` : `${headOf(text, chars)}…`);
  return (
    <div className={kind === 'prose' ? 'prose' : 'code'}>
      {(isCut ? cut() : text).trimEnd()}
      {isCut && <ShowAll text={text} onClick={() => setIsWhole(true)} />}
    </div>
  );
}

export function ShowAll({ text, onClick }: { text: string; onClick(): void }): ReactNode {
  return (
    <button type="button" className="link" onClick={onClick}>
      Show all {compact(text.length)} characters
    </button>
  );
}
