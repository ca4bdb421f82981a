import { z } from 'zod';
import { Line, Name, namedObject, RequiredLine, Text, Time } from '../basics/fields.ts';

export const SendableType = z.enum([
  'message',
  'broadcast',
  'shutdown_request',
  'shutdown_response',
  'plan_approval_response',
]);

/** Beside what members send, the mail that Muster writes on an agent's behalf. */
export const MessageType = z.enum([
  ...SendableType.options,
  'plan_approval_request',
  'idle_notification',
  'agent_result',
  'agent_ended',
  'command_result',
  'undeliverable',
  'timer',
]);
export type MessageType = z.infer<typeof MessageType>;

export const SendMessage = z
  .strictObject({
    from: Name.optional().describe("The sender. The default is the token's member, or else `user`."),
    to: RequiredLine.optional().describe('A member, or `*`. A broadcast or a shutdown response may leave it out.'),
    content: Text.optional().describe('Required, except in a shutdown request or a response.'),
    summary: Line.optional().describe('One line for lists.'),
    type: SendableType.optional().describe(
      'The default is `message`, or `broadcast` when `to` is `*`. The others ask an agent to stop, answer that, or answer a plan.',
    ),
    requestId: RequiredLine.optional().describe('In a response, the `requestId` of the request that it answers.'),
    approve: z.boolean().optional().describe('In a response, whether the request is granted.'),
  })
  .meta({ id: 'SendMessage' });
export type SendMessage = z.infer<typeof SendMessage>;

export const AcknowledgeMail = z.strictObject({
  ids: z
    .array(z.string().regex(/^\d{1,15}$/, 'must be a message id'))
    .max(10_000)
    .describe('The messages that have been read.'),
});

export const Message = namedObject(
  { id: 'Message', description: 'One piece of mail.' },
  {
    id: z.string().describe('What an acknowledgement names it by.'),
    type: MessageType.describe(
      "Members send the first five. Muster writes the others, to tell of a plan, an answer, an agent's or a command's end, mail that came back, or a schedule.",
    ),
    from: z.string().describe('The sender: a member, or a name such as `schedule:1` for what is none.'),
    to: z.string().describe('The recipient. Each gets a copy of its own of a broadcast.'),
    content: z.string().describe('The text.'),
    summary: z.string().nullable().describe('One line for lists.'),
    requestId: z.string().nullable().describe('What a request and its response have in common.'),
    approve: z.boolean().nullable().describe('In a response, whether the request is granted.'),
    createdAt: Time.describe('When it was sent.'),
    deliveredAt: Time.nullable().describe('When the agent got it, or an external member acknowledged it.'),
    returnedAt: Time.nullable().describe('When it went back because its recipient had ended.'),
  },
);
export type Message = z.infer<typeof Message>;

export const SentMessage = Message.extend({ recipients: z.array(Name).describe('The members that it went to.') }).meta({
  id: 'SentMessage',
});
export type SentMessage = z.infer<typeof SentMessage>;
