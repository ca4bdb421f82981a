/** Cuts Markdown at its code fences. The pieces at even places are prose. */
function cutAtFences(text: string): string[] {
  const pieces = [''];
  let open: string | null = null;
  for (const line of text.split(/(?<=\n)/)) {
    const [, fence = '', rest = ''] = /^\s*(`{3,}(?=[^`]*$)|~{3,})(.*)$/s.exec(line) ?? [];
    if (open === null && fence) {
      open = fence;
      pieces.push(line);
      continue;
    }
    pieces[pieces.length - 1] += line;
    if (open !== null && fence.startsWith(open) && rest.trim() === '') {
      open = null;
      pieces.push('');
    }
  }
  return pieces;
}

/** Comments that begin a line are notes for people. One that is never closed stays. */
export function withoutComments(text: string): string {
  const strip = (prose: string): string =>
    prose.replace(/^ {0,3}<!--.*?(-->\n?|(?!.))/gms, (all, end) => (end ? '' : all));
  return cutAtFences(text)
    .map((piece, place) => (place % 2 === 0 ? strip(piece) : piece))
    .join('')
    .trim();
}

/** The paths after an `@`, outside code. A space in one is written with a backslash. */
export function importsIn(text: string): string[] {
  const prose = cutAtFences(text)
    .filter((_, place) => place % 2 === 0)
    .join('\n')
    .replace(/``[^\n]*?``|`[^`\n]*`/g, ' ');
  const paths = [...prose.matchAll(/(?<![^\s(*])@((?:\\ |[^\s#]){1,1000})/g)].map(([, path = '']) =>
    path.replace(/[.,;:!?)*]{1,8}$/, '').replaceAll('\\ ', ' '),
  );
  return [...new Set(paths.filter(Boolean))];
}
