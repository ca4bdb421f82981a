import { USER } from '../../schema/agents/agent.ts';
import { getAgent } from '../../store/agents/rows.ts';
import { commandView, listCommands, stopCommandOnRequest } from '../../store/commands/rows.ts';
import { slicePage } from '../../store/database/paging.ts';
import { assertStillMember } from '../access/permitted.ts';
import { changeTeam, type Handlers, teamOf } from '../http/handler.ts';

export const commandHandlers = {
  async listCommands(call) {
    const all = await listCommands(call.store.db, (await teamOf(call)).id);
    // Like its tool calls, a member's commands are hidden from the others.
    const { member } = call.principal;
    return slicePage(
      all.filter(({ agent }) => member === null || agent === member),
      call.query,
    );
  },

  stopCommand: (call) =>
    changeTeam(
      call,
      async (tx) => {
        await assertStillMember(tx, call.principal);
        const agent = await getAgent(tx, call.params.agent);
        const command = await stopCommandOnRequest(tx, agent, call.params.command, call.principal.member ?? USER);
        return commandView(agent.name, command);
      },
      (command) => command,
    ),
} satisfies Partial<Handlers>;
