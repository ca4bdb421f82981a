import TurndownService from 'turndown';
import { fenceFor } from '../../schema/basics/text.ts';

/** As much of the DOM as the rules need. */
interface Element {
  nodeName: string;
  nodeValue: string | null;
  childNodes: ArrayLike<Element>;
  getAttribute(name: string): string | null;
}

const UNSEEN = ['SCRIPT', 'STYLE', 'TEMPLATE', 'NOSCRIPT', 'SVG', 'IFRAME', 'OBJECT'];

/** Keeps all of the text. Picking out an article would drop a thread's answers and a manual's table of contents. */
export function htmlToMarkdown({ html, url }: { html: string; url: string }): string {
  let base = url;
  const targetOf = (element: Element, attribute: string): string | null => {
    const target = element.getAttribute(attribute);
    const absolute = target && !target.startsWith('#') && URL.canParse(target, base) ? new URL(target, base).href : '';
    return /^(https?|mailto):/.test(absolute) ? absolute : null;
  };
  const oneLine = (text: string): string => text.trim().replace(/\s+/g, ' ');

  const rules: Record<string, (content: string, element: Element) => string> = {
    ...Object.fromEntries(UNSEEN.map((name) => [name, () => ''])),
    TITLE: (content) => `\n\n# ${content}\n\n`,
    BASE(_, element) {
      base = targetOf(element, 'href') ?? base;
      return '';
    },
    A(content, element) {
      const target = targetOf(element, 'href');
      return target && content.trim() ? `[${oneLine(content)}](${target})` : content;
    },
    IMG(_, element) {
      const description = oneLine(element.getAttribute('alt') ?? '');
      return description && `![${description}](${targetOf(element, 'src') ?? ''})`;
    },
    PRE(_, element) {
      const code = codeOf(element);
      const fence = fenceFor(code);
      return `\n\n${fence}\n${code.trimEnd()}\n${fence}\n\n`;
    },
    TR: (content) => `\n|${content}\n`,
    TH: (content) => ` ${content.trim()} |`,
    TD: (content) => ` ${content.trim()} |`,
  };

  const service = new TurndownService({ headingStyle: 'atx', bulletListMarker: '-' });
  // A model reads this, and would copy the backslashes of `snake\_case` into code.
  service.escape = (text) => text;
  for (const [name, replacement] of Object.entries(rules))
    service.addRule(name, { filter: ({ nodeName }: Element) => nodeName.toUpperCase() === name, replacement });
  return service.turndown(html);
}

/** Highlighters fill code with markup, of which only the line breaks mean anything. */
function codeOf({ nodeName, nodeValue, childNodes }: Element): string {
  if (nodeName === '#text') return nodeValue ?? '';
  if (nodeName === 'BR') return '\n';
  const code = Array.from(childNodes, codeOf).join('');
  return nodeName === 'DIV' && !code.endsWith('\n') ? `${code}\n` : code;
}
