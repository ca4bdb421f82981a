import type { MessageCreateParamsStreaming, MessageParam, ToolUnion } from '@anthropic-ai/sdk/resources/messages';
import type { ModelTable } from '../../schema/model-table.ts';
import type { Prompt } from './model.ts';

/** A request to Anthropic's Messages API. */
export function messagesBody(prompt: Prompt, table: ModelTable): MessageCreateParamsStreaming {
  const { model, preamble, maxTokens } = prompt;
  const effort = prompt.effort && table.effortFor(model, prompt.effort);
  const tools = toolsOf(prompt);
  return {
    model,
    max_tokens: maxTokens,
    ...(effort && { output_config: { effort } }),
    stream: true,
    ...(tools.length > 0 && { tools }),
    ...(preamble.system !== '' && { system: [{ type: 'text', text: preamble.system, ...markerOf(prompt, 'system') }] }),
    messages: markedTurns(prompt),
  };
}

/** A deferred tool is outside the prefix, so loading one costs neither the cache nor the thinking blocks. */
function toolsOf({ preamble: { tools, loaded = [] }, webSearch }: Prompt): ToolUnion[] {
  const declared: ToolUnion[] = [...tools, ...loaded.map((tool) => ({ ...tool, defer_loading: true }))];
  if (!webSearch) return declared;
  const { allowedDomains, blockedDomains, maxUses } = webSearch;
  return declared.concat({
    type: 'web_search_20260318',
    name: 'web_search',
    allowed_callers: ['direct'],
    max_uses: maxUses,
    ...(allowedDomains?.length && { allowed_domains: allowedDomains }),
    ...(blockedDomains?.length && { blocked_domains: blockedDomains }),
  });
}

function markerOf({ cacheFor }: Prompt, place: 'system' | 'turn'): object {
  if (cacheFor === 'never') return {};
  const lastsAnHour = cacheFor === '1h' || (cacheFor === 'mixed' && place === 'system');
  return { cache_control: { type: 'ephemeral', ...(lastsAnHour && { ttl: '1h' }) } };
}

/**
 * The system prompt has one of the four cache markers. The others go after what siblings share; at the end, for the
 * next step; and where the previous request ended, which a long turn would otherwise put out of the cache's reach.
 */
function markedTurns(prompt: Prompt): MessageParam[] {
  const { turns, sharedBlocks } = prompt;
  const lastUserTurn = turns.findLastIndex((turn) => turn.role === 'user');
  return turns.map(({ role, content }, turn) => {
    const marked = [
      ...(turn === 0 ? [sharedBlocks - 1] : []),
      ...(turn === lastUserTurn || turn === lastUserTurn - 2 ? [content.length - 1] : []),
    ];
    return {
      role,
      content: content.map((block, at) => (marked.includes(at) ? { ...block, ...markerOf(prompt, 'turn') } : block)),
    };
  });
}
