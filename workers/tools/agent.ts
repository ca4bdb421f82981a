import type { z } from 'zod';
import { noticeText } from '../../prompts/index.ts';
import { hasEnded, isActive } from '../../schema/agents/agent.ts';
import { roleOf } from '../../schema/agents/roles.ts';
import { invalid } from '../../schema/basics/errors.ts';
import { clip, listSome } from '../../schema/basics/text.ts';
import type { ToolResult } from '../../schema/models/transcript.ts';
import { DEFAULT_TYPE } from '../../schema/project/agent-types.ts';
import type { AgentRow } from '../../schema/tables/index.ts';
import { AgentInput } from '../../schema/teams/tool-inputs.ts';
import { activeSubagents } from '../../store/agents/rows.ts';
import { findChildOfCall, resumeChild, spawnChild } from '../../store/agents/spawn.ts';
import { park } from '../../store/agents/transitions.ts';
import { PARKED } from '../run/agent-run.ts';
import { defineTool, type TeamContext } from './tool.ts';

const ANSWER_CHARS = 100_000;

async function launch(input: z.infer<typeof AgentInput>, { tx, agent, call }: TeamContext): Promise<AgentRow> {
  const { description, prompt, name, model, mode, resume, run_in_background: background = false } = input;
  const launched = await findChildOfCall(tx, agent, call.key);
  if (launched) return launched;
  if (!resume)
    return spawnChild(tx, agent, {
      call,
      description,
      prompt,
      name,
      model,
      mode,
      background,
      type: input.subagent_type,
      maxTurns: input.max_turns,
    });
  if (model || mode || input.max_turns)
    throw invalid('A resumed agent keeps its model, mode and max_turns. Leave them out.');
  const child = await resumeChild(tx, agent, resume, { call, prompt, background });
  const { subagent_type: type = child.type } = input;
  if ((name ?? resume) !== resume || type.toLowerCase() !== child.type.toLowerCase())
    throw invalid(`${resume} keeps its name and its type, ${child.type}. Leave them out.`);
  return child;
}

export const Agent = defineTool({
  name: 'Agent',
  kind: 'team',
  input: AgentInput,
  unlisted: ['team_name', 'isolation'],
  access: ({ subagent_type = DEFAULT_TYPE, resume }) => ({
    kind: 'team',
    subject: subagent_type,
    changesWork: resume !== undefined,
  }),
  begin: launch,
  async run(input, context) {
    const { tx, agent } = context;
    const child = await launch(input, context);
    if (roleOf(child).livesOn)
      return { text: `${child.name} is at work. Its answer will come as mail when it goes idle.` };
    if (input.run_in_background) return { text: `${child.name} runs in the background. Its answer will come as mail.` };
    if (!isActive(child)) return answerOf(child);
    const awaited = (await activeSubagents(tx, agent)).filter((subagent) => subagent.foreground || subagent === child);
    park(tx, agent, { on: 'subagents', for: listSome(awaited.map(({ name }) => name)) });
    return PARKED;
  },
});

export function answerOf(child: AgentRow): ToolResult {
  const answer = clip(child.result ?? '', ANSWER_CHARS);
  if (hasEnded(child))
    return { text: `${child.name} ${child.status}: ${child.error}\n\n${answer}`.trimEnd(), isError: true };
  const conflict = child.handoverConflict && noticeText(child.handoverConflict);
  const merged =
    child.mergedFiles && noticeText({ kind: 'handover-merged', agent: child.name, files: child.mergedFiles });
  return { text: [answer || '(no answer)', conflict || merged, `[agent: ${child.name}]`].filter(Boolean).join('\n\n') };
}
