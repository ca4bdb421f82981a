import type { Diff } from '../../client/index.ts';

export interface DiffLine {
  kind: 'added' | 'removed' | 'same' | 'hunk';
  text: string;
  /** In the old file for a removed line, and otherwise in the new one. */
  number?: number;
}

const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r' };

/** git quotes an unusual name as C does, with each byte beyond ASCII in octal. */
function unquote(name: string): string {
  if (!name.startsWith('"')) return name;
  const decode = (escapes: string): string =>
    new TextDecoder('utf-8', { ignoreBOM: true }).decode(
      Uint8Array.from(escapes.slice(1).split('\\'), (octal) => Number.parseInt(octal, 8)),
    );
  return name
    .slice(1, -1)
    .replace(/\\(\D)|(?:\\[0-7]{3})+/g, (found, letter?: string) =>
      letter ? (ESCAPES[letter] ?? letter) : decode(found),
    );
}

function parseFile(section: string): { path: string; lines: DiffLine[] } {
  const [names = '', ...rest] = section.split('\n');
  const firstHunk = rest.findIndex((line) => line.startsWith('@@'));
  const [header, body] = firstHunk < 0 ? [rest, []] : [rest.slice(0, firstHunk), rest.slice(firstHunk)];
  const renamedTo = header.find((line) => line.startsWith('rename to '))?.slice('rename to '.length);
  const lines: DiffLine[] = [];
  let [before, after] = [0, 0];
  for (const line of body) {
    const [hunk, text] = [/^@@ -(\d+)\S* \+(\d+)/.exec(line), line.slice(1)];
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    if (hunk || line[0] === '\\') lines.push({ kind: 'hunk', text: line });
    if (line[0] === '+') lines.push({ kind: 'added', text, number: after++ });
    if (line[0] === '-') lines.push({ kind: 'removed', text, number: before++ });
    if (line[0] === ' ') {
      before += 1;
      lines.push({ kind: 'same', text, number: after++ });
    }
  }
  return {
    // Without a rename, "a/NAME b/NAME" splits in the middle, whatever spaces NAME has.
    path: renamedTo ? unquote(renamedTo) : unquote(names.slice((names.length + 1) / 2)).slice('b/'.length),
    lines,
  };
}

/** Each file's lines, by its path. A file of which a cut patch has only some is left out. */
export function linesByFile({ files, patch, truncated }: Diff): Map<string, DiffLine[]> {
  const found = new Map<string, DiffLine[]>();
  const sections = `\n${patch}`.split('\ndiff --git ').slice(1, truncated ? -1 : undefined);
  // A file comes again in each landing of a task, and twice if it became a link.
  for (const { path, lines } of sections.map(parseFile)) found.set(path, found.get(path)?.concat(lines) ?? lines);
  for (const { path, additions, deletions } of files) {
    const lines = found.get(path) ?? [];
    const changed = lines.filter(({ kind }) => kind === 'added' || kind === 'removed').length;
    if (truncated && changed < (additions ?? 0) + (deletions ?? 0)) found.delete(path);
    else found.set(path, lines);
  }
  return found;
}

const linesOf = (text: string): string[] => (text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r?\n/));

/** An edit, with the lines that both sides begin and end with as its context. */
export function editLines(oldText: string, newText: string): DiffLine[] {
  const [before, after] = [linesOf(oldText), linesOf(newText)];
  const shared = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shared && before[head] === after[head]) head += 1;
  while (head + tail < shared && before.at(-1 - tail) === after.at(-1 - tail)) tail += 1;
  const as = (kind: DiffLine['kind'], texts: string[]): DiffLine[] => texts.map((text) => ({ kind, text }));
  return [
    ...as('same', before.slice(0, head)),
    ...as('removed', before.slice(head, before.length - tail)),
    ...as('added', after.slice(head, after.length - tail)),
    ...as('same', after.slice(after.length - tail)),
  ];
}
