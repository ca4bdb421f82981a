import { z } from 'zod';
import { PageQuery, pageOf, WaitQuery } from '../../basics/fields.ts';
import { AcknowledgeMail, Message, SendMessage, SentMessage } from '../../teams/message.ts';
import { AGENT, listRoute, route, TEAM } from './route.ts';

export const MAIL_ROUTES = {
  sendMessage: route('POST', `${TEAM}/messages`, {
    access: 'member',
    summary: 'Send mail',
    body: SendMessage,
    response: SentMessage,
    created: true,
  }),
  listMessages: listRoute(`${TEAM}/messages`, Message, {
    access: 'member',
    summary: "List all mail, or for a member's token its own",
  }),
  getInbox: route('GET', `${AGENT}/inbox`, {
    access: 'self',
    summary: 'List unread mail, or wait for some',
    query: PageQuery.extend(WaitQuery.shape),
    response: pageOf(Message),
  }),
  acknowledgeMail: route('POST', `${AGENT}/inbox/ack`, {
    access: 'self',
    summary: "Mark an external member's mail as read",
    body: AcknowledgeMail,
    response: z.object({ acknowledged: z.int().describe('How many of them were unread until now.') }),
  }),
};
