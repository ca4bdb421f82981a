import { describeError } from '../schema/errors.ts';
import type { Fault } from '../store/agents/recovery.ts';
import { isDiskFull, isOutage } from '../store/outage.ts';
import { HubUnreachable } from '../workspace/team-objects.ts';

export function faultOf(error: unknown): Fault {
  const cause = describeError(error);
  const message = isDiskFull(error) ? `The disk is full; work goes on once there is room. (${cause})` : cause;
  return { message, passing: error instanceof HubUnreachable || isOutage(error) };
}
