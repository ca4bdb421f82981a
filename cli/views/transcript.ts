import type { ToolResultBlockParam } from '@anthropic-ai/sdk/resources/messages';
import type { Block, NumberedTurn } from '../../schema/models/transcript.ts';
import { type Paint, printable } from '../terminal/output.ts';

type Part = Block | Exclude<ToolResultBlockParam['content'], string | undefined>[number];

const indented = (text: string): string =>
  printable(text)
    .trimEnd()
    .replace(/^(?=.)/gm, '  ');

/** Only its heading starts at the margin, so that nothing that a model or a command wrote can pass for one. */
export function describeTurn(turn: NumberedTurn, agent: string, paint: Paint): string {
  const heading = paint('bold', headingOf(turn, agent));
  const blocks = turn.content.map((block) => {
    const style = block.type === 'tool_use' ? 'cyan' : block.type === 'thinking' ? 'dim' : null;
    return paint(block.type === 'tool_result' && block.is_error ? 'yellow' : style, indented(textOfPart(block)));
  });
  return `${[heading, ...blocks.filter(Boolean)].join('\n')}\n`;
}

function headingOf({ role, steps }: NumberedTurn, agent: string): string {
  if (role === 'user') return `To ${agent}`;
  if (steps.length === 0) return `Summary, from ${agent}`;
  return `${steps.length === 1 ? 'Step' : 'Steps'} ${steps.join(', ')}, from ${agent}`;
}

function textOfPart(part: Part): string {
  switch (part.type) {
    case 'text':
      return part.text;
    case 'thinking':
      return part.thinking && `(thinking) ${part.thinking}`;
    case 'tool_use':
      return [`→ ${part.name}`, ...Object.entries(part.input ?? {}).map(describeArgument)].join('\n');
    case 'tool_result': {
      const { content = '', is_error } = part;
      const text = typeof content === 'string' ? content : content.map(textOfPart).join('\n');
      return `← ${is_error ? 'Error: ' : ''}${indented(text).trimStart()}`;
    }
    default:
      return `(${part.type.replaceAll('_', ' ')})`;
  }
}

function describeArgument([name, value]: [string, unknown]): string {
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return indented(text.includes('\n') ? `${name}:\n${indented(text)}` : `${name}: ${text}`);
}
