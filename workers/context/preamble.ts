import { systemPrompt } from '../../prompts/index.ts';
import { findAgentType, LEAD_TYPE } from '../../schema/agent-types.ts';
import type { Preamble } from '../../schema/transcript.ts';
import { TOOLS } from '../tools/index.ts';

/** What a new conversation of this type begins with. Running ones keep the one that they began with. */
export function preambleFor(typeName: string): Preamble {
  const type = typeName === LEAD_TYPE.name ? LEAD_TYPE : findAgentType(typeName);
  return {
    system: systemPrompt(type.name),
    tools: TOOLS.filter((tool) => type.tools.includes(tool.name)).map((tool) => tool.declaration),
  };
}
