import MarkdownIt from 'markdown-it';

/** It knows only fences. With quotes and lists, a file of the allowed size can take it many seconds. */
const parser = new MarkdownIt('zero').enable('fence').disable('inline');

interface Piece {
  kind: 'prose' | 'code' | 'unclosed code';
  text: string;
}

/** Cuts Markdown, whose lines end in LF, at its code fences. A fence may have any indent, as it does in a list. */
export function cutAtFences(text: string): Piece[] {
  const lines = text.split(/(?<=\n)/);
  const pieces: Piece[] = [];
  let at = 0;
  for (const { type, map, content } of parser.parse(lines.map((line) => `${line.trim()}\n`).join(''), {})) {
    if (type !== 'fence' || !map) continue;
    const [start, end] = map;
    const kind = end - start > content.split('\n').length ? 'code' : 'unclosed code';
    pieces.push(
      { kind: 'prose', text: lines.slice(at, start).join('') },
      { kind, text: lines.slice(start, end).join('') },
    );
    at = end;
  }
  return [...pieces, { kind: 'prose', text: lines.slice(at).join('') }];
}

/** Comments that begin a line are notes for people. One that is never closed stays. */
export function withoutComments(text: string): string {
  const strip = (prose: string): string =>
    prose.replace(/^ {0,3}<!--.*?(-->\n?|(?!.))/gms, (all, end) => (end ? '' : all));
  return cutAtFences(text)
    .map((piece) => (piece.kind === 'prose' ? strip(piece.text) : piece.text))
    .join('')
    .trim();
}

/** The paths after an `@`, outside code. A space in one is written with a backslash. */
export function importsIn(text: string): string[] {
  const prose = cutAtFences(text)
    .filter(({ kind }) => kind === 'prose')
    .map((piece) => piece.text)
    .join('\n')
    .replace(/``[^\n]*?``|`[^`\n]*`/g, ' ');
  const paths = [...prose.matchAll(/(?<![^\s(*])@((?:\\ |[^\s#]){1,1000})/g)].map(([, path = '']) =>
    path.replace(/[.,;:!?)*]{1,8}$/, '').replaceAll('\\ ', ' '),
  );
  return [...new Set(paths.filter(Boolean))];
}
