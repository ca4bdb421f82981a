import type { MessageCreateParamsStreaming, MessageParam, ToolUnion } from '@anthropic-ai/sdk/resources/messages';
import type { ModelTable } from '../../../../schema/models/model-table.ts';
import type { Prompt } from '../../model.ts';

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
  const marked = [...turns];
  const mark = (place: number, at: number): void => {
    const turn = marked[place];
    const block = turn?.content.at(at);
    if (turn && block)
      marked[place] = { ...turn, content: turn.content.with(at, { ...block, ...markerOf(prompt, 'turn') }) };
  };
  if (sharedBlocks > 0) mark(0, sharedBlocks - 1);
  mark(lastUserTurn - 2, -1);
  mark(lastUserTurn, -1);
  return marked;
}
