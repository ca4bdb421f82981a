import { z } from 'zod';
import { LEAD } from '../../schema/agents/agent.ts';
import { API } from '../../schema/api/routes/index.ts';
import { invalid } from '../../schema/basics/errors.ts';
import { Name, RequiredLine } from '../../schema/basics/fields.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import { CreateTeam } from '../../schema/teams/team-settings.ts';
import { createAgent } from '../../store/agents/spawn.ts';
import { listApprovals } from '../../store/approvals/rows.ts';
import { disbandTeammates } from '../../store/teams/control.ts';
import { latestMerges, mostRelevantMembers } from '../../store/teams/overview.ts';
import type { TeamTx } from '../../store/transaction/team-tx.ts';
import { teamView } from '../../store/views.ts';
import { waitUntil } from '../http/handler.ts';
import { provisionTeam } from '../repos/provision.ts';
import { act, defineTeamTool, defineTool } from './tool.ts';
import { briefAgent, briefMerge, briefTeam } from './views.ts';

const SHOWN = { members: 100, merges: 20, approvals: 20 };

const TeamCreate = defineTool({
  name: 'TeamCreate',
  like: API.createTeam,
  input: CreateTeam.extend({ team_name: Name.optional(), agent_type: RequiredLine.optional() }),
  unlisted: ['team_name', 'agent_type'],
  explained: [
    'setupInputs',
    'review',
    'outputStyle',
    'deadline',
    'pullRequest',
    'useSettingsFile',
    'branchAtStart',
    'fallbackPermissionMode',
    'issue',
  ],
  annotations: { destructiveHint: false },
  async run({ team_name, agent_type: type, ...fields }, call) {
    if (team_name && (fields.name ?? team_name) !== team_name)
      throw invalid('team_name: is another word for name. Give one of them.');
    const body = { name: team_name, ...(fields.prompt && { leadType: type }), ...fields };
    const seatCaller = async (tx: TeamTx): Promise<void> => {
      if (!body.prompt) await createAgent(tx, { name: LEAD, type, external: true });
    };
    return provisionTeam(call, body, call.requestKey, { grant: call.principal.grant, alongside: seatCaller });
  },
});

const TeamStatus = defineTeamTool({
  name: 'TeamStatus',
  like: API.getTeam,
  input: z.strictObject({ wait: z.number().min(0).max(LIMITS.waitSeconds).optional() }),
  limits: SHOWN,
  async run({ wait = 0 }, call) {
    const { db } = call.store;
    const row = await waitUntil(call, wait, (team) => ({ value: team, rests: team.status !== 'running' }));
    const team = teamView(row);
    return {
      ...briefTeam(team),
      result: team.result,
      structuredOutput: team.structuredOutput,
      warnings: team.warnings,
      members: (await mostRelevantMembers(db, row, SHOWN.members)).map(briefAgent),
      merges: (await latestMerges(db, row.id, SHOWN.merges)).map(briefMerge),
      approvals: (await listApprovals(db, row.id, { status: 'pending', limit: SHOWN.approvals })).data,
    };
  },
});

const TeamDelete = defineTeamTool({
  name: 'TeamDelete',
  like: API.stopTeam,
  input: z.strictObject({}),
  run: (_, call) => act(call, disbandTeammates, (dismissed) => ({ dismissed })),
});

export const TEAM_TOOLS = [TeamCreate, TeamStatus, TeamDelete];
