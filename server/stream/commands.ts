// What a client may send on a WebSocket.
import { z } from 'zod';
import { API } from '../../schema/api/routes/index.ts';
import type { TeamRow } from '../../schema/tables/index.ts';
import { AnswerApproval, ApprovalId } from '../../schema/teams/approval.ts';
import { SendMessage } from '../../schema/teams/message.ts';
import { sendMessage } from '../../store/mail/send.ts';
import { inTeam } from '../../store/transaction/in-team.ts';
import type { TeamTx } from '../../store/transaction/team-tx.ts';
import { permittedMessage } from '../access/permitted.ts';
import { authorize, type Principal } from '../access/principal.ts';
import { parseJson, validate } from '../http/input.ts';
import { toProblem } from '../http/problems.ts';
import { answerAs } from '../routes/approvals.ts';
import type { Services } from '../services.ts';

export interface Caller {
  team: TeamRow;
  principal: Principal;
  revoked: AbortSignal;
}

const CommandId = z.object({ id: z.union([z.string().max(255), z.number()]) });
const Command = z.discriminatedUnion('type', [
  z.strictObject({ ...CommandId.shape, type: z.literal('message.send'), data: SendMessage }),
  z.strictObject({
    ...CommandId.shape,
    type: z.literal('approval.answer'),
    data: AnswerApproval.extend({ id: ApprovalId }),
  }),
]);
type Command = z.infer<typeof Command>;

/** A command is open to the same tokens as the route that does the same. */
const ROUTES = { 'message.send': API.sendMessage, 'approval.answer': API.answerApproval };

export async function answerCommand(
  { store, rate }: Services,
  { team, principal, revoked }: Caller,
  bytes: Buffer,
): Promise<object> {
  let id: string | number | null = null;
  try {
    const frame = parseJson(bytes);
    id = validate(CommandId, frame).id;
    revoked.throwIfAborted();
    rate.count(principal);
    const command = validate(Command, frame);
    authorize(principal, { access: ROUTES[command.type].access, writes: true, team: team.name });
    return { id, ok: true, data: await inTeam(store, team.id, (tx) => perform(tx, principal, command)) };
  } catch (error) {
    return { id, ok: false, error: toProblem(error, store.log) };
  }
}

function perform(tx: TeamTx, principal: Principal, { type, data }: Command): Promise<object> {
  return type === 'message.send'
    ? sendMessage(tx, permittedMessage(principal, data))
    : answerAs(tx, principal, data.id, data);
}
