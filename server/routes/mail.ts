import { getAgent, readAgent } from '../../store/agents/rows.ts';
import { acknowledgeMail, listInbox, listMessages } from '../../store/mail/inbox.ts';
import { sendMessage } from '../../store/mail/send.ts';
import { permittedMessage } from '../access/permitted.ts';
import { changeTeam, type Handlers, teamOf, waitUntil } from '../http/handler.ts';

export const mailHandlers = {
  sendMessage: (call) => changeTeam(call, (tx) => sendMessage(tx, permittedMessage(call.principal, call.body))),

  async listMessages(call) {
    const { id } = await teamOf(call);
    return listMessages(call.store.db, id, call.query, call.principal.member);
  },

  getInbox: (call) =>
    waitUntil(call, call.query.wait, async (team) => {
      const page = await listInbox(call.store.db, await readAgent(call.store.db, team, call.params.agent), call.query);
      return { value: page, rests: page.data.length > 0 };
    }),

  acknowledgeMail: (call) =>
    changeTeam(
      call,
      async (tx) => acknowledgeMail(tx, await getAgent(tx, call.params.agent), call.body.ids),
      (acknowledged) => ({ acknowledged }),
    ),
} satisfies Partial<Handlers>;
