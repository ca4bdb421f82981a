import { z } from 'zod';
import { LEAD } from '../../schema/agent.ts';
import { Line, RequiredLine, Text } from '../../schema/fields.ts';
import { SendableType } from '../../schema/message.ts';
import { listSome } from '../../schema/text.ts';
import { sendMessage } from '../../store/mail/send.ts';
import { defineTool } from './tool.ts';

const Protocol = {
  type: SendableType.optional(),
  request_id: RequiredLine.optional(),
  approve: z.boolean().optional(),
};
const Structured = z.strictObject({
  ...Protocol,
  requestId: RequiredLine.optional(),
  reason: Text.optional(),
  feedback: Text.optional(),
  content: Text.optional(),
});

const Fields = z.strictObject({
  to: RequiredLine.optional(),
  message: Text.optional(),
  summary: Line.optional(),
  ...Protocol,
});

/** Models have learnt two generations of these fields, and mix them. Both become the one set that is listed. */
const AnyGeneration = Fields.extend({
  message: z.union([Text, Structured]).optional(),
  recipient: RequiredLine.optional(),
  content: Text.optional(),
  requestId: RequiredLine.optional(),
})
  .transform(({ message, recipient, content, requestId, ...fields }): z.input<typeof Fields> => {
    const inner = typeof message === 'object' ? message : { reason: message };
    return {
      to: fields.to ?? recipient,
      message: inner.reason || inner.feedback || inner.content || content,
      summary: fields.summary,
      type: inner.type ?? fields.type,
      request_id: inner.request_id ?? inner.requestId ?? fields.request_id ?? requestId,
      approve: inner.approve ?? fields.approve,
    };
  })
  .pipe(Fields);

export const SendMessage = defineTool({
  name: 'SendMessage',
  kind: 'team',
  input: AnyGeneration,
  async run({ to, message, summary, type, request_id, approve }, { tx, agent }) {
    const recipient = to === 'main' && agent.role === 'subagent' ? (agent.parent ?? LEAD) : to;
    const sent = await sendMessage(tx, {
      from: agent.name,
      to: recipient,
      content: message,
      summary,
      type,
      requestId: request_id,
      approve,
    });
    const request = sent.type === 'shutdown_request' ? ` Its request_id is ${sent.requestId}.` : '';
    return { text: `Sent to ${listSome(sent.recipients)}.${request}` };
  },
});
