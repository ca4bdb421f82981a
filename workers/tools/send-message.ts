import { LEAD } from '../../schema/agents/agent.ts';
import { roleOf } from '../../schema/agents/roles.ts';
import { listSome } from '../../schema/basics/text.ts';
import { SendMessageInput } from '../../schema/teams/tool-inputs.ts';
import { sendMessage } from '../../store/mail/send.ts';
import { defineTool } from './tool.ts';

export const SendMessage = defineTool({
  name: 'SendMessage',
  kind: 'team',
  input: SendMessageInput,
  async run({ to, message, summary, type, request_id, approve }, { tx, agent }) {
    const recipient = to === 'main' && roleOf(agent).worksForParent ? (agent.parent ?? LEAD) : to;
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
