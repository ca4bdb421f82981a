import { z } from 'zod';
import { Line, Text } from '../../schema/basics/fields.ts';
import { listSome } from '../../schema/basics/text.ts';
import { branchOf } from '../../schema/teams/team.ts';
import { readRoster } from '../../store/agents/rows.ts';
import { disbandTeammates, updateTeam } from '../../store/teams/control.ts';
import { defineTool } from './tool.ts';

export const TeamCreate = defineTool({
  name: 'TeamCreate',
  onDemand: true,
  kind: 'team',
  input: z.strictObject({ team_name: Line.optional(), description: Text.optional(), agent_type: Line.optional() }),
  unlisted: ['team_name', 'agent_type'],
  async run({ team_name, description }, { tx }) {
    if (description !== undefined) await updateTeam(tx, { description });
    const { id, name } = tx.team;
    const kept = team_name && team_name !== name ? ', which keeps its name' : '';
    return {
      text: `You lead team ${name}${kept}. Its branch is ${branchOf(name)}. Members: ${listSome(await readRoster(tx.db, id), 50)}.`,
    };
  },
});

export const TeamDelete = defineTool({
  name: 'TeamDelete',
  onDemand: true,
  kind: 'team',
  input: z.strictObject({}),
  access: () => ({ kind: 'team', changesWork: true }),
  async run(_, { tx, agent }) {
    const dismissed = await disbandTeammates(tx, agent);
    return { text: dismissed.length > 0 ? `Dismissed ${listSome(dismissed)}.` : 'There were no teammates.' };
  },
});
