// A model's Markdown as a tree, which is drawn as elements and never passes through HTML.
import MarkdownIt from 'markdown-it';

/** Text past any of these would hold up the page, and is shown as it was typed. */
export const MOST = { chars: 20_000, tokens: 5_000, depth: 20, cells: 10_000 };

// What these rules would hide or fetch stays as it was typed. So does HTML, which is off by default.
const parser = new MarkdownIt({ linkify: true }).disable(['image', 'reference', 'entity', 'escape']);
parser.validateLink = (url) => /^https?:\/\//i.test(url);
// Many file names, such as README.md, end like a host's.
parser.linkify.set({ fuzzyLink: false });

type Token = ReturnType<typeof parser.parse>[number];

/** A token that opens a block or a span has what it encloses as `parts`. */
export type MarkdownPart = string | { token: Token; parts: MarkdownPart[] };

/** Null for text that is past a limit, or that would lose part of what it says. */
export function parseMarkdown(text: string): MarkdownPart[] | null {
  if (text.length > MOST.chars || mostCellsIn(text) > MOST.cells) return null;
  const tokens = parser.parse(text, {}).flatMap((block) => block.children ?? block);
  if (tokens.length > MOST.tokens || losesWords(text, tokens) || tokens.some(isLineOfDiff)) return null;
  const root: MarkdownPart[] = [];
  const open: MarkdownPart[][] = [];
  for (const [position, token] of tokens.entries()) {
    const siblings = open.at(-1) ?? root;
    if (token.nesting === -1) {
      // The closing mark of a name went to the same list as its opening one.
      if (open.pop() === (open.at(-1) ?? root)) siblings.push(token.markup);
    } else if (token.type === 'text') {
      siblings.push(token.content);
    } else if (isPartOfName(token, siblings.at(-1), tokens[position + 1])) {
      siblings.push(token.markup);
      open.push(siblings);
    } else {
      const parts: MarkdownPart[] = [];
      siblings.push({ token, parts });
      if (token.nesting === 1) open.push(parts);
    }
    if (open.length > MOST.depth) return null;
  }
  return root;
}

/** The parser fills a table's short rows, so a few thousand characters can ask for a million cells. */
function mostCellsIn(text: string): number {
  const lines = text.split(/\r\n?|\n/);
  return lines.length * lines.reduce((most, line) => Math.max(most, line.split('|').length - 1), 0);
}

const lettersIn = (text: string): number => text.match(/\p{L}/gu)?.length ?? 0;

/** Markdown drops the cells of a row beyond its header's, a link's title, and what follows a fence's language. */
function losesWords(text: string, tokens: Token[]): boolean {
  const kept = tokens.map((token) => {
    if (token.type === 'fence') return `${token.info.trim().split(/\s/, 1)[0]} ${token.content}`;
    return token.type === 'link_open' && token.info !== 'auto'
      ? parser.normalizeLinkText(String(token.attrGet('href')))
      : token.content;
  });
  return lettersIn(kept.join('')) < lettersIn(text);
}

/** As a bullet, an added line would look like a removed one. */
const isLineOfDiff = ({ type, markup }: Token): boolean => type === 'bullet_list_open' && markup === '+';

/** Markdown sees emphasis in `__init__.py`, `2*3*4` and a pair of globs, which would then lose characters. */
function isPartOfName({ type, markup }: Token, before: MarkdownPart | undefined, next: Token | undefined): boolean {
  if (type !== 'em_open' && type !== 'strong_open') return false;
  const followsName = typeof before === 'string' && /[\w/.]$/.test(before);
  return markup === '__' || followsName || (next?.type === 'text' && /^(\/|\.\w)/.test(next.content));
}

/** A link's words, unless they only repeat its address. */
export const labelOf = ({ token, parts }: Exclude<MarkdownPart, string>): MarkdownPart[] =>
  token.info === 'auto' || (parts.length === 1 && parts[0] === token.attrGet('href')) ? [] : parts;

/** A line of Markdown without its marks, for a place that has room for no more. */
export function withoutMarks(line: string): string {
  const wordsOf = (part: MarkdownPart): string =>
    typeof part === 'string' ? part : part.token.content + part.parts.map(wordsOf).join('');
  return parseMarkdown(line)?.map(wordsOf).join('') || line;
}
