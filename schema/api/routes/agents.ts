import { z } from 'zod';
import { Agent, CreateAgent } from '../../agents/agent.ts';
import { BackgroundCommand } from '../../agents/command.ts';
import { PageQuery, pageOf, WaitQuery } from '../../basics/fields.ts';
import { AgentContext, ContextQuery } from '../../models/context.ts';
import { TranscriptTurn } from '../../models/transcript.ts';
import { AgentType } from '../../project/agent-types.ts';
import { ProjectFile } from '../../project/project-files.ts';
import { Diff, DiffPart } from '../../teams/merge.ts';
import { AGENT, listRoute, route, TEAM } from './route.ts';

const Warning = z.object({
  file: z.string().describe('The file that could not be used in full.'),
  message: z.string().describe('What is wrong with it.'),
});

export const AGENT_ROUTES = {
  createAgent: route('POST', `${TEAM}/agents`, {
    access: 'team',
    summary: 'Add a member',
    body: CreateAgent,
    response: Agent,
    created: true,
  }),
  listAgents: listRoute(`${TEAM}/agents`, Agent, { access: 'member', summary: 'List members' }),
  getAgent: route('GET', AGENT, {
    access: 'member',
    summary: 'Get a member, or wait until it rests',
    query: WaitQuery,
    response: Agent,
  }),
  stopAgent: route('POST', `${AGENT}/stop`, {
    access: 'member',
    summary: 'Stop a member and its children',
    response: Agent,
  }),
  listCommands: listRoute(`${TEAM}/commands`, BackgroundCommand, {
    access: 'member',
    summary: "List background commands; a member's token gets only its own",
  }),
  stopCommand: route('POST', `${AGENT}/commands/{command}/stop`, {
    access: 'self',
    summary: 'Stop a background command. Its agent is told, and goes on',
    response: BackgroundCommand,
  }),
  getTranscript: listRoute(`${AGENT}/transcript`, TranscriptTurn, { access: 'self', summary: "List an agent's turns" }),
  getContext: route('GET', `${AGENT}/context`, {
    access: 'self',
    summary: "Where an agent's tokens go and how its cache does; with step, that step's exact request",
    query: ContextQuery,
    response: AgentContext,
  }),
  compactAgent: route('POST', `${AGENT}/compact`, {
    access: 'team',
    summary: "Replace an agent's conversation with a summary",
    response: Agent,
  }),
  clearAgent: route('POST', `${AGENT}/clear`, {
    access: 'team',
    summary: 'Have a resting agent forget its conversation',
    response: Agent,
  }),
  getAgentDiff: route('GET', `${AGENT}/diff`, {
    access: 'member',
    summary: "An agent's unlanded changes",
    query: DiffPart,
    response: Diff,
  }),
  listAgentTypes: route('GET', `${TEAM}/agent-types`, {
    access: 'member',
    summary: 'List agent types',
    query: PageQuery,
    response: pageOf(AgentType).extend({
      usualType: z
        .string()
        .describe(
          "The type to give a task when you have no other in mind: `general-purpose`, or that of the team's first agent if it is another vendor's.",
        ),
      warnings: z.array(Warning).describe('What is wrong in the files that define types.'),
    }),
  }),
  listProjectFiles: route('GET', `${TEAM}/project-files`, {
    access: 'member',
    summary: 'List instructions, rules, skills and commands',
    query: PageQuery,
    response: pageOf(ProjectFile).extend({ warnings: z.array(Warning).describe('What is wrong in these files.') }),
  }),
};
