import { z } from 'zod';
import { Agent, CreateAgent } from '../../agents/agent.ts';
import { BackgroundCommand } from '../../agents/command.ts';
import { PageQuery, pageOf, WaitQuery } from '../../basics/fields.ts';
import { AgentContext, ContextQuery } from '../../models/context.ts';
import { TranscriptTurn } from '../../models/transcript.ts';
import { AgentType } from '../../project/agent-types.ts';
import { ProjectFile } from '../../project/project-files.ts';
import { Diff } from '../../teams/merge.ts';
import { AGENT, type Route, TEAM } from './route.ts';

const Warning = z.object({ file: z.string(), message: z.string() });

export const AGENT_ROUTES = {
  createAgent: {
    method: 'POST',
    path: `${TEAM}/agents`,
    access: 'team',
    summary: 'Add a member',
    body: CreateAgent,
    response: Agent,
    created: true,
  },
  listAgents: {
    method: 'GET',
    path: `${TEAM}/agents`,
    access: 'member',
    summary: 'List members',
    query: PageQuery,
    response: pageOf(Agent),
  },
  getAgent: {
    method: 'GET',
    path: AGENT,
    access: 'member',
    summary: 'Get a member, or wait until it rests',
    query: WaitQuery,
    response: Agent,
  },
  stopAgent: {
    method: 'POST',
    path: `${AGENT}/stop`,
    access: 'member',
    summary: 'Stop a member and its children',
    response: Agent,
  },
  listCommands: {
    method: 'GET',
    path: `${TEAM}/commands`,
    access: 'member',
    summary: "List background commands; a member's token gets only its own",
    query: PageQuery,
    response: pageOf(BackgroundCommand),
  },
  stopCommand: {
    method: 'POST',
    path: `${AGENT}/commands/{command}/stop`,
    access: 'self',
    summary: 'Stop a background command. Its agent is told, and goes on',
    response: BackgroundCommand,
  },
  getTranscript: {
    method: 'GET',
    path: `${AGENT}/transcript`,
    access: 'self',
    summary: "List an agent's turns",
    query: PageQuery,
    response: pageOf(TranscriptTurn),
  },
  getContext: {
    method: 'GET',
    path: `${AGENT}/context`,
    access: 'self',
    summary: "Where an agent's tokens go and how its cache does; with step, that step's exact request",
    query: ContextQuery,
    response: AgentContext,
  },
  compactAgent: {
    method: 'POST',
    path: `${AGENT}/compact`,
    access: 'team',
    summary: "Replace an agent's conversation with a summary",
    response: Agent,
  },
  clearAgent: {
    method: 'POST',
    path: `${AGENT}/clear`,
    access: 'team',
    summary: 'Have a resting agent forget its conversation',
    response: Agent,
  },
  getAgentDiff: {
    method: 'GET',
    path: `${AGENT}/diff`,
    access: 'member',
    summary: "An agent's unlanded changes",
    response: Diff,
  },
  listAgentTypes: {
    method: 'GET',
    path: `${TEAM}/agent-types`,
    access: 'member',
    summary: 'List agent types',
    query: PageQuery,
    response: pageOf(AgentType).extend({ warnings: z.array(Warning) }),
  },
  listProjectFiles: {
    method: 'GET',
    path: `${TEAM}/project-files`,
    access: 'member',
    summary: 'List instructions, rules, skills and commands',
    query: PageQuery,
    response: pageOf(ProjectFile).extend({ warnings: z.array(Warning) }),
  },
} as const satisfies Record<string, Route>;
