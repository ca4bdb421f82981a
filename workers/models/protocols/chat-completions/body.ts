import type {
  ChatCompletionContentPart,
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageParam,
} from 'openai/resources/chat/completions';
import { render } from '../../../../prompts/template.ts';
import type { ModelTable } from '../../../../schema/models/model-table.ts';
import { type Block, textOf } from '../../../../schema/models/transcript.ts';
import type { Prompt } from '../../model.ts';
import { partsOf } from '../plain-prompt.ts';
import type { Reasoning } from './reply-builder.ts';

/** A chat-completions request to `url`, for a prompt that has been made plain. */
export function chatBody(prompt: Prompt, table: ModelTable, url: string): ChatCompletionCreateParamsStreaming {
  const { model, preamble, turns, maxTokens } = prompt;
  const { hostname } = new URL(url);
  const effort = prompt.effort && table.effortFor(model, prompt.effort);
  const tools = preamble.tools.map(({ name, description, input_schema }) => ({
    type: 'function' as const,
    function: { name, description, parameters: { ...input_schema } },
  }));
  // DeepSeek refuses a turn that lacks the field, even one that another model wrote.
  const noReasoning = /deepseek/i.test(`${hostname} ${model}`) ? { reasoning_content: '' } : {};
  return {
    model,
    // OpenAI's newer models refuse the old name, and many other servers ignore the new one.
    ...(/\.(openai|azure)\.com$/.test(hostname) ? { max_completion_tokens: maxTokens } : { max_tokens: maxTokens }),
    ...(effort && { reasoning_effort: effort }),
    stream: true,
    stream_options: { include_usage: true },
    ...(tools.length > 0 && { tools }),
    messages: [
      ...(preamble.system === '' ? [] : [{ role: 'system' as const, content: preamble.system }]),
      ...turns.flatMap(({ role, content }) =>
        role === 'user' ? fromUser(content) : fromAssistant(content, noReasoning),
      ),
    ],
  };
}

function fromAssistant(content: Block[], noReasoning: Reasoning): ChatCompletionMessageParam {
  const thought = content.find((block) => block.type === 'thinking');
  const calls = content
    .filter((block) => block.type === 'tool_use')
    .map(({ id, name, input }) => ({
      id,
      type: 'function' as const,
      function: { name, arguments: JSON.stringify(input) },
    }));
  return {
    role: 'assistant',
    content: textOf(content) || null,
    ...(thought ? { [thought.signature]: thought.thinking } : noReasoning),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}

/** A tool's message can hold only text, so its images go in the user's message that follows. */
function fromUser(content: Block[]): ChatCompletionMessageParam[] {
  const results = content.filter((block) => block.type === 'tool_result');
  const messages: ChatCompletionMessageParam[] = results.map((result) => ({
    role: 'tool',
    tool_call_id: result.tool_use_id,
    content: partsOf(result)
      .map((part) => (part.type === 'text' ? part.text : render('stand-ins/image-follows')))
      .join('\n'),
  }));
  const parts = [...results.flatMap(partsOf).filter((part) => part.type === 'image'), ...content].flatMap(toPart);
  if (parts.length === 0) return messages;
  // Servers of text-only models may accept nothing but a string.
  const isText = parts.every((part) => part.type === 'text');
  return [...messages, { role: 'user', content: isText ? parts.map(({ text }) => text).join('\n\n') : parts }];
}

function toPart(block: Block): ChatCompletionContentPart[] {
  if (block.type === 'text') return [{ type: 'text', text: block.text }];
  if (block.type !== 'image' || block.source.type !== 'base64') return [];
  return [{ type: 'image_url', image_url: { url: `data:${block.source.media_type};base64,${block.source.data}` } }];
}
