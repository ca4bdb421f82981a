import { createElement, Fragment, type ReactNode, useMemo, useState } from 'react';
import { headOf } from '../../schema/basics/text.ts';
import { ShowAll } from './limits.tsx';
import { labelOf, type MarkdownPart, parseMarkdown } from './markdown-tree.ts';

/** What a model wrote for a person to read. Its first `chars` show until they ask for all. */
export function Markdown({ text, chars = 3_000 }: { text: string; chars?: number }): ReactNode {
  const [isWhole, setIsWhole] = useState(false);
  const isCut = !isWhole && text.length > chars;
  const shown = isCut ? startOf(text, chars) : text;
  const drawn = useMemo(() => {
    const parts = parseMarkdown(shown);
    return parts ? draw(parts) : <div className="prose">{shown}</div>;
  }, [shown]);
  return (
    <div className="markdown">
      {drawn}
      {isCut && <ShowAll text={text} onClick={() => setIsWhole(true)} />}
    </div>
  );
}

/** It ends with a line if one ends near, so that no mark or address is cut in two. */
function startOf(text: string, chars: number): string {
  const lineEnd = text.lastIndexOf('\n', chars);
  if (lineEnd > chars / 2) return text.slice(0, lineEnd);
  const wordEnd = text.lastIndexOf(' ', chars);
  return `${headOf(text, wordEnd > chars / 2 ? wordEnd : chars)} …`;
}

const draw = (parts: MarkdownPart[]): ReactNode[] =>
  [...parts.entries()].map(([position, part]) => <Fragment key={position}>{drawPart(part)}</Fragment>);

function drawPart(part: MarkdownPart): ReactNode {
  if (typeof part === 'string') return part;
  const { token, parts } = part;
  switch (token.type) {
    case 'softbreak':
    case 'hardbreak':
      return <br />;
    case 'hr':
      return <hr />;
    case 'code_inline':
      return <code>{token.content}</code>;
    case 'code_block':
    case 'fence':
      return <div className="code">{token.content}</div>;
    // The page's outline is its own.
    case 'heading_open':
      return <p className="title">{draw(parts)}</p>;
    // The numbers may be those of tasks.
    case 'list_item_open':
      return <li value={token.info || undefined}>{draw(parts)}</li>;
    case 'table_open':
      return (
        <div className="table">
          <table>{draw(parts)}</table>
        </div>
      );
    case 'link_open':
      return <Address href={String(token.attrGet('href'))} label={labelOf(part)} />;
    default:
      return token.hidden ? draw(parts) : createElement(token.tag, null, draw(parts));
  }
}

/** Only the address can be clicked, so a link leads where it says. */
function Address({ href, label }: { href: string; label: MarkdownPart[] }): ReactNode {
  const link = (
    <a href={href} target="_blank" rel="noreferrer">
      {href}
    </a>
  );
  return label.length === 0 ? (
    link
  ) : (
    <>
      {draw(label)} ({link})
    </>
  );
}
