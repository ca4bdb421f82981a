import { z } from 'zod';
import { RequiredLine } from '../../schema/basics/fields.ts';
import { listSome } from '../../schema/basics/text.ts';
import { defineTool, type Tool } from './tool.ts';

const RESULTS = { usual: 5, most: 25 };
const NAME_WEIGHT = 5;

export const ToolSearch = defineTool({
  name: 'ToolSearch',
  kind: 'read',
  input: z.strictObject({ query: RequiredLine, max_results: z.int().min(1).optional() }),
  access: () => ({ kind: 'team' }),
  async run({ query, max_results = RESULTS.usual }, { loadableTools }) {
    const { tools, declared } = await loadableTools();
    const [, selection] = /^\s*select:(.*)/is.exec(query) ?? [];
    const wanted = selection?.toLowerCase().split(/[\s,]+/) ?? [];
    const isSelected = (name: string): boolean => wanted.includes(name.toLowerCase());
    const matches =
      selection === undefined ? rank(tools, query).slice(0, max_results) : tools.filter(({ name }) => isSelected(name));
    const loads = matches.slice(0, RESULTS.most).map(({ declaration }) => declaration);
    if (loads.length > 0) return { text: `Loaded: ${loads.map(({ name }) => name).join(', ')}`, loads };

    const present = declared.filter(isSelected);
    const outcome = present.length > 0 ? `You have ${present.join(', ')} already.` : 'Nothing matches.';
    const loadable = tools.map(({ name }) => name);
    return { text: `${outcome} You can load: ${listSome(loadable, 50) || 'no further tool'}.` };
  },
});

function rank(tools: Tool[], query: string): Tool[] {
  const words = query.toLowerCase().match(/\+?[\p{L}\p{N}_-]+/gu) ?? [];
  return tools
    .map((tool) => ({ tool, score: scoreOf(tool, words) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ tool }) => tool);
}

function scoreOf({ declaration }: Tool, words: string[]): number {
  const [name, manual] = [declaration.name.toLowerCase(), declaration.description?.toLowerCase() ?? ''];
  let score = 0;
  for (const word of words) {
    const stem = word.replace(/^\+/, '');
    if (name.includes(stem)) score += name === stem ? 2 * NAME_WEIGHT : NAME_WEIGHT;
    else if (word !== stem) return 0;
    if (manual.includes(stem)) score += 1;
  }
  return score;
}
