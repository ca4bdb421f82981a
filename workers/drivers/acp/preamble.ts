import { render } from '../../../prompts/template.ts';
import { roleOf } from '../../../schema/agents/roles.ts';
import type { Preamble } from '../../../schema/models/transcript.ts';
import { toolsForAcp } from '../../../schema/project/agent-types.ts';
import type { AgentRow } from '../../../schema/tables/index.ts';
import type { AcpProgram } from '../../acp/program.ts';
import { TOOLS } from '../../tools/index.ts';
import type { AcpAgent } from './acp-agent.ts';

/** The agent keeps its own system prompt, so this one opens its first prompt. */
export function preambleOf(agent: AgentRow, { quirks }: AcpProgram): Preamble {
  const { leads, reviews, livesOn } = roleOf(agent);
  const parts = [
    ...(reviews ? ['roles/review', 'acp/reviewing'] : [leads ? 'roles/lead' : 'acp/member', 'acp/ground-rules']),
    ...(livesOn ? ['acp/lives-on'] : []),
    ...(quirks.note ? [`acp/${quirks.note}`] : []),
  ];
  const names = toolsForAcp({ leads, reviews }, agent.readOnly);
  return {
    system: parts.map((name) => render(name)).join('\n\n'),
    tools: TOOLS.filter(({ name }) => names.includes(name)).map(({ declaration }) => declaration),
  };
}

/** What opens a new conversation, ahead of what every agent is told. */
export function introduction({ run, conversation, worker }: AcpAgent, hasTools: boolean): string {
  const { system, tools } = conversation.preamble;
  const names = tools.map(({ name }) => name);
  const delegating = worker.model.hasKey ? 'acp/delegating' : 'acp/delegating-alone';
  const parts = [
    system,
    ...(names.length > 0 ? [render(hasTools ? 'acp/tools' : 'acp/no-tools', { tools: names.join(', ') })] : []),
    ...(hasTools && names.includes('Agent') ? [render(delegating, { type: run.agent.type })] : []),
  ];
  // It names the tags that `reminder` would defuse.
  return `<system-reminder>\n${parts.join('\n\n')}\n</system-reminder>`;
}
