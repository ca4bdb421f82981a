import { z } from 'zod';
import { PageQuery, pageOf, WaitQuery } from '../../basics/fields.ts';
import { AcknowledgeMail, Message, SendMessage, SentMessage } from '../../teams/message.ts';
import { AGENT, type Route, TEAM } from './route.ts';

export const MAIL_ROUTES = {
  sendMessage: {
    method: 'POST',
    path: `${TEAM}/messages`,
    access: 'member',
    summary: 'Send mail',
    body: SendMessage,
    response: SentMessage,
    created: true,
  },
  listMessages: {
    method: 'GET',
    path: `${TEAM}/messages`,
    access: 'member',
    summary: "List all mail, or for a member's token its own",
    query: PageQuery,
    response: pageOf(Message),
  },
  getInbox: {
    method: 'GET',
    path: `${AGENT}/inbox`,
    access: 'self',
    summary: 'List unread mail, or wait for some',
    query: PageQuery.extend(WaitQuery.shape),
    response: pageOf(Message),
  },
  acknowledgeMail: {
    method: 'POST',
    path: `${AGENT}/inbox/ack`,
    access: 'self',
    summary: "Mark an external member's mail as read",
    body: AcknowledgeMail,
    response: z.object({ acknowledged: z.int() }),
  },
} as const satisfies Record<string, Route>;
