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
    from: Name.optional(),
    to: RequiredLine.optional().describe('A member, or `*`. A broadcast or a shutdown response may leave it out.'),
    content: Text.optional().describe('Required, except in a shutdown request or a response.'),
    summary: Line.optional(),
    type: SendableType.optional(),
    requestId: RequiredLine.optional(),
    approve: z.boolean().optional(),
  })
  .meta({ id: 'SendMessage' });
export type SendMessage = z.infer<typeof SendMessage>;

export const AcknowledgeMail = z.strictObject({
  ids: z.array(z.string().regex(/^\d{1,15}$/, 'must be a message id')).max(10_000),
});

export const Message = namedObject('Message', {
  id: z.string(),
  type: MessageType,
  from: z.string(),
  to: z.string(),
  content: z.string(),
  summary: z.string().nullable(),
  requestId: z.string().nullable(),
  approve: z.boolean().nullable(),
  createdAt: Time,
  deliveredAt: Time.nullable(),
  returnedAt: Time.nullable().describe('When it went back because its recipient had ended.'),
});
export type Message = z.infer<typeof Message>;

export const SentMessage = Message.extend({ recipients: z.array(Name) }).meta({ id: 'SentMessage' });
export type SentMessage = z.infer<typeof SentMessage>;
